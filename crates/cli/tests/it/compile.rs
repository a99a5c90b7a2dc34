//! `lanelift compile` and `lanelift test`.

use lanelift::{Target, internal};
use lanelift_testkit::{Assembler, run, tool};

use crate::Workspace;

const CALLER: &str = "function %caller(i32) -> i32 {
    fn0 = %callee(i32) -> i32
block0(v0: i32):
    v1 = call fn0(v0)
    v2 = call fn0(v1)
    return v2
}
";
const CALLEE: &str = "function %callee(i32) -> i32 {\nblock0(v0: i32):\n    v1 = iadd v0, v0\n    return v1\n}\n";

#[test]
fn a_kernels_assembly_object_and_binary_hold_the_same_code() {
    let here = Workspace::new();
    for name in Target::names() {
        for form in ["asm", "obj", "bin"] {
            here.expect(0, &format!("compile scale.wgsl --target {name} --symbol scale --emit {form} -o {form}"));
        }
        let arguments = internal::backend(&name.parse().unwrap()).platform().assembler_arguments;
        let Some(assembler) = Assembler::find(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) else {
            return;
        };
        let assembled = assembler.assemble(&String::from_utf8(here.read("asm")).unwrap()).unwrap();
        if name.starts_with("x86") {
            assert_eq!(x86_instructions(&here, &assembled), x86_instructions(&here, &here.read("bin")));
        } else if !name.starts_with("hexagon") {
            // In a Hexagon packet, llvm-mc chooses its own order and joins instructions.
            assert!(assembled == here.read("bin"), "{name}: llvm-mc makes other bytes of the assembly");
        }
        let Some(linked) = link(&here, "-e scale obj") else { return };
        assert!(linked == here.read("bin"), "{name}: the object holds other bytes");
    }
}

#[test]
fn a_kernel_is_saved_with_its_options() {
    let here = Workspace::new();
    here.expect(0, "compile scale.wgsl --target cortex-m55 --symbol scale --cancellable --emit saved -o saved");
    let kernel = lanelift::Kernel::open(&here.read("saved"), &"cortex-m55".parse().unwrap()).unwrap();
    assert!(kernel.is_cancellable() && kernel.symbol().name == "scale" && kernel.interface().bindings.len() == 2);
    for (flag, is_alike) in [("--cancellable", true), ("", false)] {
        here.expect(0, &format!("compile scale.wgsl --target cortex-m55 {flag} --emit bin -o bin"));
        assert_eq!(here.read("bin") == kernel.module().code().unwrap(), is_alike);
    }
    here.write("callee.clif", CALLEE);
    here.assert_fails(1, "compile callee.clif --target aarch64 --emit saved -o none", "only a shader can be saved");
}

/// The instructions that `asm` lists, as `code` holds them. x86 has several encodings of one instruction and of
/// padding, so bytes and distances may differ where these do not.
fn x86_instructions(here: &Workspace, code: &[u8]) -> Vec<String> {
    let asm = String::from_utf8(here.read("asm")).unwrap();
    let count = asm.lines().filter(|line| line.starts_with(' ') && !line.trim_start().starts_with('.')).count();
    here.write("bytes", code.iter().map(|byte| format!("{byte:#x} ")).collect::<String>());
    let listing = run(&mut here.command("llvm-mc-22", "-triple=x86_64 --disassemble bytes")).unwrap().stdout;
    let without_distance = |line: &str| {
        let words = line.split_whitespace().take(if line.trim_start().starts_with('j') { 1 } else { usize::MAX });
        words.take_while(|&word| word != "#").filter(|word| !word.contains("(%rip)")).collect::<Vec<_>>().join(" ")
    };
    // A shift by one has a short form, which prints without its amount.
    let listing = String::from_utf8(listing).unwrap();
    let shifts = ["shl", "shr", "sar", "rol", "ror"]
        .iter()
        .flat_map(|name| ["b", "w", "l", "q"].map(|size| [name, size].concat()));
    let listing = shifts.fold(listing, |listing, shift| listing.replace(&format!("{shift}\t$1,"), &shift));
    let lines = listing.lines().map(without_distance).filter(|line| !line.is_empty() && !line.starts_with("nop"));
    let instructions: Vec<_> = lines.take(count).collect();
    assert!(count > 50 && instructions.len() == count);
    instructions
}

/// The code of the program that `ld.lld` makes, which must have no complaint.
fn link(here: &Workspace, arguments: &str) -> Option<Vec<u8>> {
    run(&mut here.command(tool("ld.lld-22")?, &format!("--fatal-warnings -o program {arguments}"))).unwrap();
    run(&mut here.command(tool("llvm-objcopy-22")?, "-O binary -j .text program text")).unwrap();
    Some(here.read("text"))
}

#[test]
fn the_linker_resolves_a_call_as_the_compiler_does() {
    let here = Workspace::new();
    here.write("caller.clif", CALLER);
    here.write("callee.clif", CALLEE);
    here.write("both.clif", [CALLER, CALLEE].concat());
    for name in Target::names() {
        for (file, form) in [("caller", "obj"), ("callee", "obj"), ("both", "bin")] {
            here.expect(0, &format!("compile {file}.clif --target {name} --emit {form} -o {file}"));
        }
        here.assert_fails(
            1,
            &format!("compile caller.clif --target {name} --emit bin -o both"),
            "%callee is used but not defined",
        );
        let Some(linked) = link(&here, "-e caller caller callee") else { return };
        // Only the padding between the two, which is zeros in ours, may differ.
        let ours = here.read("both");
        let differing = ours.iter().zip(&linked).filter(|&(ours, theirs)| ours != theirs);
        assert!(
            ours.len() == linked.len() && differing.into_iter().all(|(&ours, _)| ours == 0),
            "{name}:\n{ours:02x?}\n{linked:02x?}"
        );
    }
}

#[test]
fn ir_is_printed_and_reads_back() {
    let here = Workspace::new();
    here.expect(0, "compile scale.wgsl --target interp --emit ir -o scalar.clif");
    let direct = here.expect(0, "compile scale.wgsl --target x86-64-v3 --emit ir --print-after all");
    assert_eq!(direct.err.matches("; after ").count(), internal::passes_of(&"x86-64-v3".parse().unwrap()).len());
    assert!(direct.out.contains("f32x"), "{}", direct.out);
    assert_eq!(here.expect(0, "compile scalar.clif --target x86-64-v3 --emit ir").out, direct.out);
}

#[test]
fn machine_passes_print_and_are_timed() {
    let here = Workspace::new();
    for (target, pass, expected) in [
        ("x86-64-v3", "select", "= entry"),
        ("aarch64", "allocate", "ldr"),
        ("cortex-m55", "hardware-loops", "dls"),
        ("hexagonv73", "packets", "    { "),
        ("hexagonv73", "emit", "endloop0"),
    ] {
        let command =
            format!("compile scale.wgsl --target {target} --emit obj -o o --print-after {pass} --time-passes");
        let said = here.expect(0, &command).err;
        assert!(said.starts_with(&format!("; after {pass}\n")) && said.contains(expected), "{said}");
        let is_timed = |pass: &str| said.lines().any(|line| line.starts_with(pass) && line.ends_with('%'));
        assert!(internal::passes_of(&target.parse().unwrap()).into_iter().all(is_timed), "{said}");
    }
    here.assert_fails(2, "compile scale.wgsl --target x86-64-v3 --print-after packets", "its passes are precision");
}

#[test]
fn faults_in_ir_text_are_placed() {
    let here = Workspace::new();
    here.write("bad.clif", CALLEE.replace("v0, v0", "v0, v9"));
    here.assert_fails(1, "compile bad.clif --target x86-64-v3", "bad.clif:3:");
    here.write("empty.clif", "");
    here.assert_fails(1, "compile empty.clif --target x86-64-v3", "there is no function");
    here.assert_fails(2, "compile scale.wgsl --target interp --emit obj", "no machine code");
}

#[test]
fn test_counts_run_lines() {
    let here = Workspace::new();
    here.write("a.clif", format!("target s390x\n{CALLEE}; run: %callee(2) == 4\n; run: %callee(2) == 5\n"));
    let said = here.expect(1, "test . --target interp").out;
    assert!(said.contains("a.clif:8: ") && said.ends_with("gave 4\n1 passed, 1 failed, 0 skipped\n"), "{said}");
    here.assert_fails(1, "test absent --target interp", "cannot read absent");
}
