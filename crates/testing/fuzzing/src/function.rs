//! Random functions with branches, loops, calls, memory and many live values.
//!
//! Each takes a zero and a seed, and then any values. It fills its memory from the seed, logs its values there, and
//! returns a digest of that memory and then any values.

use std::cell::RefCell;

use lanelift_ir::types::{I32, I64};
use lanelift_ir::*;

use crate::choices::Choices;
use crate::expression::memory::Memory;
use crate::expression::{Expressions, Palette};
use crate::target::Target;

/// The two functions that every generated one calls.
pub fn helpers(pointer: Type) -> [Function; 2] {
    let walk = |name: &str, step: &dyn Fn(&Builder, Value, Value) -> Value| {
        let mut func = Function::new(name, Signature::new(&[pointer, I32, I32], &[I32]));
        let entry = func.entry();
        let b = Builder::new(&mut func, entry);
        let [_, _, state] = b.do_while([0, 1, 2].map(|index| b.param(entry, index)), |[address, left, state]| {
            let left = b.isub(left, 4);
            ([b.iadd(address, 4), left, step(&b, address, state)], left)
        });
        b.return_(&[state]);
        func
    };
    let fill = |b: &Builder, address, state| {
        let state = b.iadd(b.imul(state, 0x2c92_77b5), 0x3c6e_f35f);
        // Half of the words are small, positive or negative.
        b.store(0, b.sshr(b.bxor(state, b.rotl(state, 17)), b.smax(b.sshr(state, 26), 0)), address);
        state
    };
    let digest = |b: &Builder, address, state| b.imul(b.rotl(b.bxor(state, b.load(I32, 0, address)), 7), 0x0100_0193);
    [walk("fill", &fill), walk("digest", &digest)]
}

fn palette(choices: &Choices, target: &Target) -> Palette {
    use Lane::*;
    let kinds: Vec<_> = (0..=choices.below(3))
        .map(|_| choices.pick(&[I8, I8, I16, I16, I32, I32, I32, I64, F16, F32, F32, F64]))
        .collect();
    let lanes = match choices.below(16) {
        0..=3 => 1,
        4 => 2 << choices.below(8),
        _ => target.traits().vector_bytes.max(16) * 8 / choices.pick(&kinds).bits(),
    };
    Palette { lanes, kinds, widest: (lanes * 8).max(target.traits().vector_bytes).clamp(32, 512) }
}

/// A valid function, which may call `callee`.
pub fn generate(name: &str, choices: &Choices, target: &Target, callee: Option<&Function>) -> Function {
    let mut func = Function::new(name, Signature::new(&[I32, I32], &[]));
    let (entry, palette, pointer) = (func.entry(), palette(choices, target), target.traits().pointer);
    let b = Builder::new(&mut func, entry);
    let (zero, seed, align) = (b.param(entry, 0), b.param(entry, 1), choices.pick(&[8, 16, 128, 128]));
    let (slot, size) = (b.new_slot(pointer, 0, align), b.bits(I32, 0));
    let helper = Signature::new(&[pointer, I32, I32], &[I32]);
    b.call(declare(&b, "fill", &helper), &[slot, size, seed]);
    let base = match choices.below(8) {
        0 => b.uresize(I64, slot),
        1..=4 => b.iadd(slot, b.uresize(pointer, zero)),
        _ => slot,
    };
    let memory = Memory::new(base, align, zero, palette.widest);
    let (pool, unsettled) = (RefCell::new(vec![seed]), RefCell::default());
    let scope = Expressions { b: &b, choices, palette, memory: Some(&memory), shapes: &target.shapes, pool, unsettled };
    for _ in 0..choices.pick(&[0, 1, 2, 3, 4, 12]) {
        let ty = scope.any_type();
        let narrow = ty.is_int() && !ty.is_vector() && ty.bits() < 32;
        let extension =
            choices.pick(&[Extension::None, Extension::Zero, Extension::Sign][..if narrow { 3 } else { 1 }]);
        scope.keep(b.edit(|func| {
            func.signature.params.push(AbiParam { extension, ..AbiParam::new(ty) });
            func.add_param(entry, ty)
        }));
    }
    let flow = Flow { scope: &scope, memory: &memory, callee };
    let types: Vec<_> = (0..choices.pick(&[0, 0, 1, 2, 5])).map(|_| scope.any_type()).collect();
    let mut results = flow.block(2, 2 + choices.below(5), &types);
    results.insert(0, b.call(declare(&b, "digest", &helper), &[slot, size, seed])[0]);
    b.return_(&results);

    let bytes = memory.end.get().next_multiple_of(4);
    func.signature.returns = results.iter().map(|&result| AbiParam::new(func.ty(result))).collect();
    func.slots.values_mut().for_each(|slot| slot.bytes = bytes);
    if let ValueDef::Result(inst) = func.value_def(size) {
        func[inst].imm = Imm::Bits(bytes.into());
    }
    func
}

fn declare(b: &Builder, name: &str, signature: &Signature) -> FuncRef {
    b.edit(|func| {
        let signature = func.signatures.push(signature.clone());
        func.callees.push(ExtFunc { name: name.into(), signature })
    })
}

/// Builds control flow. What crosses an edge has its NaNs settled.
struct Flow<'a, 'f> {
    scope: &'a Expressions<'a, 'f>,
    memory: &'a Memory,
    callee: Option<&'a Function>,
}

impl Flow<'_, '_> {
    fn values(&self, types: &[Type]) -> Args {
        types.iter().map(|&ty| self.scope.settled(self.scope.operand(ty, 2))).collect()
    }

    fn keep_all(&self, values: &[Value]) {
        values.iter().for_each(|&value| self.memory.log(self.scope, self.scope.keep(value)));
    }

    /// Builds `count` statements, and gives values of `types`. Its other values end with it.
    fn block(&self, depth: u32, count: u32, types: &[Type]) -> Args {
        let (scope, outer) = (self.scope, self.scope.pool.borrow().len());
        // Logging late keeps values live; logging early leaves each with one use.
        let mut late = Vec::new();
        for _ in 0..count {
            match self.statement(depth) {
                Some(value) if scope.choices.one_in(2) => late.push(value),
                Some(value) => self.memory.log(scope, value),
                None => {}
            }
        }
        let results = self.values(types);
        late.into_iter().for_each(|value| self.memory.log(scope, value));
        scope.pool.borrow_mut().truncate(outer);
        results
    }

    fn statement(&self, depth: u32) -> Option<Value> {
        let (scope, b, choices) = (self.scope, self.scope.b, self.scope.choices);
        if depth == 0 || !choices.one_in(4) {
            return scope.statement();
        }
        let depth = depth - 1;
        let types: Vec<_> = (0..choices.below(4)).map(|_| scope.any_type()).collect();
        let side = || self.block(depth, choices.below(3), &types);
        let results = match (choices.below(8), self.callee) {
            (0 | 1, _) => b.if_else(scope.test(), side, side),
            (2, _) => self.tangle(&types),
            (3, _) => self.crowd(depth),
            (4, Some(callee)) if self.memory.counters.borrow().is_empty() => self.call(callee),
            _ => self.repeat(depth, &types),
        };
        self.keep_all(&results);
        None
    }

    fn call(&self, callee: &Function) -> Args {
        let (b, types) = (self.scope.b, callee.signature.params.iter().map(|param| param.ty).collect::<Vec<_>>());
        if types.iter().any(|ty| ty.bytes() > self.scope.palette.widest) {
            return Args::new();
        }
        let (mut args, name) = (self.values(&types), declare(b, &callee.name, &callee.signature));
        args[0] = self.memory.zero;
        match self.scope.choices.one_in(3) {
            true => b.call_indirect(
                b.read(|func| func.callees[name].signature),
                b.func_addr(b.ty(self.memory.base), name),
                &args,
            ),
            false => b.call(name, &args),
        }
    }

    /// More values than there are registers, live across a block.
    fn crowd(&self, depth: u32) -> Args {
        let (scope, ty) = (self.scope, self.scope.any_type());
        let count = (8 + scope.choices.below(32)).min(4096 / ty.bytes());
        let values = (0..count).map(|_| scope.keep(scope.fresh(ty))).collect();
        // A store that may change any of them keeps their loads from sinking.
        scope.b.store(
            0,
            scope.value(I32),
            scope.b.iadd(self.memory.base, scope.b.uresize(scope.b.ty(self.memory.base), self.memory.zero)),
        );
        self.block(depth, 2, &[]);
        values
    }

    fn repeat(&self, depth: u32, types: &[Type]) -> Args {
        let (scope, b, choices) = (self.scope, self.scope.b, self.scope.choices);
        let most = choices.pick(&[1, 3, 3, 7]);
        let limit = match choices.below(3) {
            0 => b.bits(I32, choices.below(most + 1).into()),
            _ => b.band(scope.value(I32), most),
        };
        let [header, after] = [b.new_block(&[types, &[I32]].concat()), b.new_block(types)];
        let (counts_down, tests_first) = (choices.one_in(4), choices.one_in(2));
        let start = if counts_down { b.iadd(limit, i32::from(!tests_first)) } else { b.bits(I32, 0) };
        let goes_on = |counter| match counts_down {
            true => b.icmp(choices.pick(&[IntCC::Ne, IntCC::Sgt]), counter, 0),
            false => b.icmp(choices.pick(&[IntCC::Ult, IntCC::Slt, IntCC::Ule]), counter, limit),
        };
        b.jump(header, &[&self.values(types)[..], &[start]].concat());
        b.switch_to(header);
        let (outer, mut state) = (scope.pool.borrow().len(), b.params(header));
        state.iter().for_each(|&value| _ = scope.keep(value));
        let counter = state.pop().expect("the last parameter counts");
        let leave_unless = |test| {
            let rest = b.new_block(&[]);
            b.brif(test, rest, Edge::new(after, &state));
            b.switch_to(rest);
        };
        if tests_first {
            leave_unless(goes_on(counter));
        }
        if choices.one_in(6) {
            leave_unless(scope.test());
        }
        self.memory.counters.borrow_mut().push((counter, most + 1));
        let mut next = self.block(depth, choices.below(3), types);
        self.memory.counters.borrow_mut().pop();
        for (next, &old) in next.iter_mut().zip(&state) {
            if b.ty(old).is_int() && !choices.one_in(3) {
                *next = b.op(choices.pick(&[Opcode::Iadd, Opcode::Iadd, Opcode::Bxor]), &[old, *next]);
            }
        }
        let counter = b.iadd(counter, if counts_down { -1 } else { 1 });
        let again = Edge::new(header, &[&next[..], &[counter]].concat());
        match tests_first {
            true => b.jump(again.block, &again.args),
            false => b.brif(goes_on(counter), again, Edge::new(after, &next)),
        };
        scope.pool.borrow_mut().truncate(outer);
        b.switch_to(after);
        b.params(after)
    }

    /// Blocks that branch to each other at random, with no regard for structure, until their fuel is spent.
    fn tangle(&self, types: &[Type]) -> Args {
        let (scope, b, choices) = (self.scope, self.scope.b, self.scope.choices);
        let blocks: Vec<_> = (0..2 + choices.below(2)).map(|_| b.new_block(&[types, &[I32]].concat())).collect();
        let branch = |state: &[Value], fuel| {
            let edge = || Edge::new(choices.pick(&blocks), &[state, &[fuel]].concat());
            match choices.below(2) {
                0 => b.brif(scope.test(), edge(), edge()),
                _ => b.br_table(b.band(scope.value(I32), 7), edge(), (0..choices.below(8)).map(|_| edge())),
            }
        };
        branch(&self.values(types), b.bits(I32, choices.below(6).into()));
        let (after, outer) = (b.new_block(types), scope.pool.borrow().len());
        for &block in &blocks {
            b.switch_to(block);
            b.edit(|func| func[block].cold = choices.one_in(6));
            b.params(block).iter().for_each(|&value| _ = scope.keep(value));
            let (state, fuel, rest) =
                (self.block(0, choices.below(2), types), b.param(block, types.len()), b.new_block(&[]));
            b.brif(fuel, rest, Edge::new(after, &state));
            b.switch_to(rest);
            branch(&state, b.isub(fuel, 1));
            scope.pool.borrow_mut().truncate(outer);
        }
        b.switch_to(after);
        b.params(after)
    }
}
