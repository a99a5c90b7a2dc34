//! Repeats the body of a tiny loop whose count is a constant multiple, so that it counts and branches less often.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::{Block, Flags, Function, Inst, Loop, Opcode, Switch, Value};

use super::{Nest, before_terminator};
use crate::Context;

/// Two or four iterations of a tiny loop as one.
pub const REPEAT: Switch = Switch::for_speed("unroll-tiny");

/// The most operations on single registers that a loop may grow to.
const MAX_SIZE: u32 = 40;

/// Expects loops to count down. Returns whether any changed, and leaves the sums of their steps to be folded.
pub fn repeat_bodies(func: &mut Function, nest: &Nest, context: Context) -> bool {
    let uses = func.use_counts();
    let mut changed = false;
    for this in nest.loops.all.keys() {
        let &[block] = nest.loops.blocks(this) else { continue };
        let Some((index, count)) = constant_count(func, nest, this, |value| uses[value]) else { continue };
        let size: u32 = func[block].insts.iter().map(|&inst| size_of(func, inst, context)).sum();
        let fits = |&factor: &u32| count % u64::from(factor) == 0 && size * factor <= MAX_SIZE;
        if let Some(factor) = [4, 2].into_iter().find(fits)
            && !func[block].cold
            && context.controls.allow(REPEAT)
        {
            let (entry, ty) = (nest.entry(this), func.ty(func[block].params[index]));
            entry.edge_mut(func).args[index] =
                before_terminator(func, entry.block, |b| b.bits(ty, count / u64::from(factor)));
            let next = nest.back_edge(this).edge(func).args.clone();
            repeat(func, block, &next, index, factor);
            changed = true;
        }
    }
    func.resolve_aliases();
    changed
}

/// Which parameter counts the loop down and does nothing else, and its start.
fn constant_count(func: &Function, nest: &Nest, this: Loop, uses: impl Fn(Value) -> u32) -> Option<(usize, u64)> {
    let back = nest.back_edge(this);
    let branch = &func[func.terminator(back.block)];
    let left = *branch.args.first()?;
    let index = back.edge(func).args.iter().position(|&arg| arg == left)?;
    let counter = nest.induction(func, this, index)?;
    let counts_down = branch.opcode == Opcode::Brif && back.index == 0 && func.def(left)?.flags.has(Flags::COUNTS_DOWN);
    (counts_down && uses(counter.param) == 1 && uses(left) == 2).then_some((index, func.constant(counter.start)?))
}

/// Roughly how many instructions it becomes. One that the target expands counts as too many.
fn size_of(func: &Function, inst: Inst, context: Context) -> u32 {
    let mut data = func[inst].clone();
    let Some(part) = context.machine.register_for(data.ty) else { return MAX_SIZE };
    let registers = data.ty.lanes().div_ceil(part.lanes());
    data.ty = part;
    let mut op = lanelift_ir::target::Operation::of(func, &data);
    op.other = op.other.with_lanes(part.lanes());
    let is_simple = op.is_always_legal() || context.machine.action(&op) == lanelift_ir::target::Action::Legal;
    if is_simple && !data.opcode.has(lanelift_ir::Props::VARIADIC) { registers } else { MAX_SIZE }
}

/// Puts `factor - 1` copies of the block's instructions before them. Parameter number `counter` is left as it is.
fn repeat(func: &mut Function, block: Block, next: &[Value], counter: usize, factor: u32) {
    let (insts, params) = (take(&mut func[block].insts), take(&mut func[block].params));
    let mut state: Vec<Value> = params.iter().map(|&param| func.add_param(block, func.ty(param))).collect();
    let count = state[counter];
    for _ in 1..factor {
        let mut copies: BTreeMap<Value, Value> = params.iter().copied().zip(state).collect();
        for &inst in &insts[..insts.len() - 1] {
            let mut data = func[inst].clone();
            data.args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            let copy = func.append(block, data, func.loc(inst));
            copies.extend(func.results(inst).zip(func.results(copy)));
        }
        state = next.iter().map(|value| *copies.get(value).unwrap_or(value)).collect();
    }
    state[counter] = count;
    params.iter().zip(state).for_each(|(&param, value)| func.alias(param, value));
    func[block].insts.extend(insts);
}
