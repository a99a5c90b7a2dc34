//! Repeats the body of a tiny loop whose count is a constant multiple, so that it counts and branches less often.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Controls, Flags, Function, Imm, InstData, Loop, Opcode, Switch, Value};

use super::{Nest, before_terminator};

/// Two or four iterations of a tiny loop as one.
pub const REPEAT: Switch = Switch::for_speed("unroll-tiny");

/// The most instructions that a loop may grow to.
const MAX_SIZE: u32 = 72;
/// Every target can hold a displacement of this many bytes in an access to words.
const MAX_DISPLACEMENT: u32 = 508;

/// Expects legal code whose loops count down. Returns whether any changed, and leaves the sums of their steps to be folded.
pub fn repeat_bodies(func: &mut Function, nest: &Nest, controls: &Controls) -> bool {
    let uses = func.use_counts();
    let mut changed = false;
    for this in nest.loops.all.keys() {
        let &[block] = nest.loops.blocks(this) else { continue };
        let Some((index, count)) = constant_count(func, nest, this, |value| uses[value]) else { continue };
        let size = func[block].insts.len() as u32;
        let fits = |&factor: &u32| count % u64::from(factor) == 0 && size * factor <= MAX_SIZE;
        if let Some(factor) = [4, 2].into_iter().find(fits)
            && !func[block].cold
            && controls.spend()
        {
            let (entry, ty) = (nest.entry(this), func.ty(func[block].params[index]));
            entry.edge_mut(func).args[index] =
                before_terminator(func, entry.block, |b| b.bits(ty, count / u64::from(factor)));
            repeat(func, nest, this, index, factor);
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

/// Puts `factor - 1` copies of the loop's instructions before them. Parameter number `counter` is left as it is.
fn repeat(func: &mut Function, nest: &Nest, this: Loop, counter: usize, factor: u32) {
    let (block, next) = (nest.loops[this].header, nest.back_edge(this).edge(func).args.clone());
    let step_of = |index| {
        let step = nest.induction(func, this, index)?.step;
        i32::try_from(func.ty(step).signed(func.constant(step)?)).ok()
    };
    let steps: Vec<Option<i32>> = (0..next.len()).map(step_of).collect();
    let (insts, params) = (take(&mut func[block].insts), take(&mut func[block].params));
    let first: Vec<Value> = params.iter().map(|&param| func.add_param(block, func.ty(param))).collect();
    // Each copy reaches its memory from the pointers that the first has, so that those step only once.
    let displace = |data: &mut InstData, round: u32| {
        let at = data.address_index().filter(|_| matches!(data.imm, Imm::Offset(_) | Imm::Narrow(_)))?;
        let index = params.iter().position(|&param| param == data.args[at])?;
        let offset = steps[index]?.checked_mul(round as i32)?.checked_add(data.imm.displacement())?;
        (offset.unsigned_abs() <= MAX_DISPLACEMENT)
            .then(|| (data.args[at], data.imm) = (first[index], data.imm.with_displacement(offset)))
    };
    let mut state = first.clone();
    for round in 0..factor - 1 {
        let mut copies: BTreeMap<Value, Value> = BTreeMap::new();
        copies.extend(params.iter().copied().zip(state));
        for &inst in &insts[..insts.len() - 1] {
            let mut data = func[inst].clone();
            displace(&mut data, round);
            data.args.iter_mut().for_each(|arg| *arg = *copies.get(arg).unwrap_or(arg));
            let copy = func.append(block, data, func.loc(inst));
            copies.extend(func.results(inst).zip(func.results(copy)));
        }
        state = next.iter().map(|value| *copies.get(value).unwrap_or(value)).collect();
    }
    insts.iter().for_each(|&inst| _ = displace(&mut func[inst], factor - 1));
    state[counter] = first[counter];
    params.iter().zip(state).for_each(|(&param, value)| func.alias(param, value));
    func[block].insts.extend(insts);
}
