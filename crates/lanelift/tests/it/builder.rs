//! The builder: what it can make, and what it makes of misuse.

use std::mem::transmute;

use lanelift::build::{Builder, Type, Value};
use lanelift::{Buffer, Compiler, Dispatch, ErrorKind, Options, ScalarType};
use lanelift_ir::{ImmKind, Opcode, Props, Rule};
use lanelift_testkit::Random;

use crate::support::host_compiler;

#[test]
fn functions_call_each_other_and_the_host() {
    extern "C" fn negate(x: i32) -> i32 {
        -x
    }
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let ints: Type = "i32x4".parse().unwrap();
    let b = Builder::function("sum", &[Type::I64], &[Type::I32]);
    let lanes = b.op("load.i32x4 notrap +16", &b.params(b.current_block()));
    b.ret(&[b.op("reduce add", &[b.int(Type::I32, 0), b.op("imul", &[lanes, b.int(ints, 10)])])]);
    let sum = b.finish().unwrap();

    let b = Builder::function("choose", &[Type::I32], &[Type::I32]);
    let (index, slot) = (b.params(b.current_block())[0], b.stack_slot(32, 16));
    let [] = b.inst("store +16", &[b.op("vconst.i32x4 [1 2 3 4]", &[]), slot]);
    let total = b.call("sum", &[slot], &[Type::I32])[0];
    let negated = b.call_indirect(b.function_address("negate"), &[total], &[Type::I32])[0];
    let [wrapped, _] = b.inst("uadd_overflow", &[negated, b.call("negate", &[index], &[Type::I32])[0]]);
    let done = b.block(&[Type::I32]);
    b.branch_table(index, (done, &[wrapped]), &[(done, &[total]), (done, &[negated])]);
    b.switch_to(done);
    b.ret(&b.params(done));

    let module = compiler.compile_functions([b.finish().unwrap(), sum]).unwrap();
    assert!(module.load(&[]).unwrap_err().to_string().starts_with("%negate is used but not defined"));
    let library = module.load(&[("negate", negate as *const ())]).unwrap();
    // SAFETY: that is its signature.
    let choose: extern "C" fn(i32) -> i32 = unsafe { transmute(library.address("choose").unwrap()) };
    assert_eq!([0, 1, 7].map(|index| choose(index)), [100, -100, -107]);
    assert_eq!(library.address("negate").unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn a_kernel_uses_every_kind_of_memory() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let b = Builder::kernel("reverse", [4, 1, 1]);
    let (bytes, words) = (b.buffer("bytes", ScalarType::Uint(8)), b.buffer("words", ScalarType::Uint(32)));
    let (small, large) =
        (b.push_constant("small", ScalarType::Uint(8)), b.push_constant("large", ScalarType::Uint(32)));
    let (shared, private) = (b.shared_array(Type::I8, 4), b.private_array(Type::I8, 4));
    let (table, i, int) = (b.table(Type::I8, &[10, 20, 30, 40]), b.op("builtin local_x", &[]), |n| b.int(Type::I32, n));
    b.store(private, i, b.op("iadd", &[b.load(table, i), small]));
    b.store(shared, i, b.load(private, i));
    let [] = b.inst("barrier", &[]);
    b.store(bytes, i, b.load(shared, b.op("isub", &[int(3), i])));
    b.atomic("add", words, int(0), &[large]);
    b.atomic("cas", words, int(1), &[int(0), b.length(words)]);
    b.store(words, int(-1), large);
    b.ret(&[]);

    let executable = compiler.compile_built_kernel(b.finish().unwrap()).unwrap().load().unwrap();
    let push = executable.interface().push.as_ref().unwrap();
    assert_eq!((push.size, push.fields[1].offset, push.element), (8, 4, None));
    let (mut bytes, mut words) = ([0_u8; 3], [0_u32; 2]);
    let buffers = [Buffer::write(&mut bytes), Buffer::write(&mut words)];
    let mut dispatch = Dispatch::of(&buffers, [1, 1, 1]);
    dispatch.push_constants = &[1, 9, 9, 9, 100, 0, 0, 0];
    executable.dispatch(&dispatch).unwrap();
    assert_eq!((bytes, words), ([41, 31, 21], [400, 2]));
}

/// Those that name more than values have methods, which the tests above use.
#[test]
fn every_other_opcode_can_be_spelled() {
    let types = ["i32", "i64", "i8", "f32", "f64", "f16", "i32x4", "i16x4", "i8x16", "f32x4", "f64x2", "m32x4"];
    let builds = |opcode: Opcode, ty: &str, other: &str| {
        let (info, name) = (opcode.info(), opcode.name());
        let (width, immediate) = match info.imm {
            ImmKind::Narrow => ("8", "+4"),
            ImmKind::Bits if ty.starts_with('f') => ("", "0.0"),
            ImmKind::Bits | ImmKind::Index => ("", "1"),
            ImmKind::Constant => ("", "0x01"),
            ImmKind::IntCC | ImmKind::FloatCC => ("", "eq"),
            ImmKind::AtomicOp | ImmKind::ReduceOp => ("", "add"),
            ImmKind::Cluster => ("", "add 0"),
            ImmKind::TrapCode => ("", "user1"),
            ImmKind::Builtin => ("", "global_x"),
            _ => ("", ""),
        };
        let is_kernel = opcode.has(Props::KERNEL);
        let b = if is_kernel { Builder::kernel("k", [1, 1, 1]) } else { Builder::function("f", &[], &[]) };
        let operand = |&(_, rule): &(_, Rule)| {
            let known = rule.resolve(lanelift_ir::Type::from_name(ty).unwrap());
            b.get(b.variable(known.map_or(other.into(), |ty| ty.to_string()).parse().unwrap()))
        };
        let operands: Vec<_> = info.args.iter().map(operand).collect();
        let operation = format!("{name}{width}.{ty} {immediate}");
        match info.results.len() {
            0 => _ = b.inst::<0>(&operation, &operands),
            1 => _ = b.op(&operation, &operands),
            _ => _ = b.inst::<2>(&operation, &operands),
        }
        if !opcode.has(Props::TERMINATOR) {
            b.ret(&[]);
        }
        b.finish().is_ok()
    };
    let is_spelled = |&&opcode: &&Opcode| types.iter().any(|ty| types.iter().any(|other| builds(opcode, ty, other)));
    let rest: Vec<_> = Opcode::ALL.iter().filter(|opcode| !is_spelled(opcode)).map(|opcode| opcode.name()).collect();
    let with_methods = "stack_addr jump brif br_table call call_indirect func_addr target_op \
        region_bytes region_load region_store region_atomic_rmw region_atomic_cas";
    let only_in_text = "element_bytes element_load element_store element_atomic_rmw element_atomic_cas";
    assert_eq!(rest.join(" "), format!("{with_methods} {only_in_text}"));
}

#[test]
fn misuse_is_an_error_that_says_what_was_wrong() {
    type Misuse = fn(&Builder, Value);
    let cases: [(Misuse, &str); 13] = [
        (|b, x| _ = b.op("iadd", &[x]), "%f, block0, `iadd`: expected 2 operands, not 1"),
        (|b, x| _ = b.op("add", &[x, x]), "expected an opcode"),
        (|b, x| _ = b.op("fadd", &[x, x]), "`fadd` works on floats, not on i32"),
        (|b, x| _ = b.op("icmp eq please", &[x, x]), "expected the end of the operation"),
        (|b, x| _ = b.op("uadd_overflow", &[x, x]), "it has 2 results"),
        (|b, _| _ = b.op("call", &[]), "use the method `call`"),
        (|b, _| _ = b.int(Type::F32, 1), "cannot make a constant of type f32"),
        (|b, x| b.set(b.variable(Type::F32), x), "the value is i32; expected f32"),
        (|b, x| b.jump(b.block(&[]), &[x]), "are [i32]; expected []"),
        (|b, _| b.jump(b.block(&[]), &[]), "block1: the block does not end"),
        (|b, _| (0..2).for_each(|_| b.ret(&[])), "the block has ended"),
        (|b, _| _ = b.op("ineg", &[Builder::function("g", &[], &[]).int(Type::I32, 1)]), "another builder"),
        (|b, _| _ = b.buffer("x", ScalarType::Bool), "only a kernel has this"),
    ];
    for (misuse, phrase) in cases {
        let b = Builder::function("f", &[Type::I32], &[]);
        misuse(&b, b.params(b.current_block())[0]);
        let error = b.finish().unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(phrase), "{phrase}: {error}");
    }
}

/// Values are used in any block, whether or not their definitions come first.
#[test]
fn any_tangle_of_blocks_is_refused_or_compiles() {
    let Some(host) = host_compiler(Options::default()) else { return };
    // This test is too slow to run on an emulated AArch64 host.
    let aarch64 = Compiler::new("aarch64".parse().unwrap(), Options::default()).unwrap();
    let (mut random, mut compiled) = (Random(1), 0);
    for round in 0..20_000 {
        let b = if round % 2 == 0 { Builder::function("f", &[], &[]) } else { Builder::kernel("k", [4, 1, 1]) };
        let (entry, variables) = (b.current_block(), [(); 2].map(|()| b.variable(Type::I32)));
        let blocks = [(); 3].map(|()| b.block(&[Type::I32]));
        let mut values = [vec![b.int(Type::I32, 1); 3], blocks.map(|block| b.params(block)[0]).into()].concat();
        for _ in 0..random.below(10) {
            b.switch_to(random.pick(&[entry, blocks[0], blocks[1], blocks[2]]));
            match random.below(3) {
                0 => values.push(b.get(random.pick(&variables))),
                1 => b.set(random.pick(&variables), random.pick(&values)),
                _ => values.push(b.op("iadd", &[random.pick(&values), random.pick(&values)])),
            }
        }
        for block in [entry].into_iter().chain(blocks) {
            b.switch_to(block);
            let ([x, y, z], [to, other]) =
                ([(); 3].map(|()| random.pick(&values)), [(); 2].map(|()| random.pick(&blocks)));
            match random.below(4) {
                0 if block != entry => b.ret(&[]),
                1 => b.branch(x, (to, &[y]), (other, &[z])),
                _ => b.jump(to, &[x]),
            }
        }
        if let Ok(function) = b.finish()
            && round < 600
        {
            host.compile_functions([function.clone()]).unwrap();
            aarch64.compile_functions([function]).unwrap();
            compiled += 1;
        }
    }
    assert!((50..550).contains(&compiled), "{compiled}");
}

#[test]
fn a_kernel_may_share_a_module_with_functions() {
    let Some(compiler) = crate::support::host_compiler(Options::default()) else { return };
    let b = Builder::function("idle", &[], &[]);
    b.ret(&[]);
    let module = compiler.compile_functions([b.finish().unwrap(), crate::support::scale(3)]).unwrap();
    assert_eq!(module.symbols().iter().map(|symbol| &*symbol.name).collect::<Vec<_>>(), ["idle", "scale"]);
}
