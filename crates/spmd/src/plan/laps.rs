//! Turns `for (i = id; i < n; i += step)` inside out, so that the driver runs the row once for each iteration.
//!
//! Each invocation's iterations keep their order. Memory is then walked in order, and a chunk has no loop to set up.
//! Where the step is the row's length, all laps are one long row.

use alloc::vec::Vec;

use lanelift_ir::Opcode::*;
use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Builtin, Function, Inst, IntCC, Props, Value};

use super::outputs::Outputs;
use super::proof::{IN_RANGE, SMALL_COUNTER};
use crate::analysis::Source;
use crate::prepare::{make_constant, resize};

pub struct Laps {
    /// The loop's body, in which the id stands for the counter, less what its start adds to the id.
    pub func: Function,
    /// The step is a multiple of this.
    pub alignment: u32,
}

/// `None` unless the phase is such a loop, and uses the lanes' id for nothing else.
pub fn unwind(source: &Source) -> Option<Laps> {
    let (old, nest) = (source.func, &source.nest);
    let mut outermost = nest.loops.all.iter().filter(|(_, data)| data.depth == 1);
    let (this, data) = outermost.next().filter(|_| outermost.next().is_none())?;
    let (counter, latch) = (nest.counter(old, this)?, nest.back_edge(this));
    let (induction, start) = (counter.induction, source.linear(old, &[(counter.induction.start, 1)], data.header)?);
    let is_suitable = old.def(induction.next)?.flags.has(SMALL_COUNTER)
        && old[data.header].params.len() == 1
        && source.stride(&start) == Some(1)
        && nest.loops.order.iter().all(|&it| old[it].edges.len() < 2 || nest.loops.depth(it) > 0 || it == old.entry())
        && source.is_invariant[induction.step]
        && source.is_invariant[counter.limit]
        && nest.exits(old, this).all(|exit| exit.block == latch.block);
    let entry_test = entry_test(source, induction.start, counter.cond, counter.limit);
    let facts = [induction.start, counter.limit].map(|value| source.facts.get(old, value));
    let always_enters = facts[0].compare(counter.cond, old.ty(counter.limit), facts[1]) == Some(true);
    if !is_suitable || entry_test.is_none() && (!always_enters || old[old.entry()].edges.len() > 1) {
        return None;
    }

    let mut uses_id: SecondaryMap<Value, bool> = SecondaryMap::new();
    for (block, inst) in source.insts() {
        let (data, is_inside) = (&old[inst], nest.loops.contains(this, block));
        let reads_id = data.args.iter().any(|&arg| uses_id[arg]);
        let passes_id = data.opcode.has(Props::TERMINATOR)
            && block != nest.entry(this).block
            && old[block].edges.iter().any(|edge| edge.args.iter().any(|&arg| uses_id[arg]));
        let is_repeatable = data.is_pure() || data.opcode.has(Props::TERMINATOR) || source.is_hoisted(inst);
        if reads_id && !data.is_pure() || passes_id || !is_inside && !is_repeatable {
            return None;
        }
        for result in old.results(inst).filter(|&result| entry_test.is_none_or(|(test, _)| test != result)) {
            uses_id[result] = reads_id || source.builtin(result) == Some(Builtin::LocalX);
        }
    }

    let mut func = old.clone();
    // The outputs are invariants, but may be computed in blocks that the exit does not follow.
    let (id, entry) = (start.terms.iter().find(|term| !source.is_invariant[term.value])?.value, func.entry());
    for &block in &nest.loops.order[1..] {
        let (hoisted, rest): (Vec<Inst>, _) = func[block].insts.iter().partition(|&&it| source.is_hoisted(it));
        func[block].insts = rest;
        let end = func[entry].insts.len() - 1;
        for &inst in hoisted.iter().filter(|&&inst| old[inst].opcode == RegionLoad) {
            func[inst].flags = old[inst].flags.without(IN_RANGE);
        }
        func[entry].insts.splice(end..end, hoisted);
    }
    Outputs::change(&mut func, |b, outputs| {
        let fixed = start.terms.iter().filter(|term| term.value != id);
        let offset = fixed.fold(b.operand(old.ty(id), start.constant), |sum, term| {
            b.iadd(sum, term.scales.iter().fold(b.imul(term.value, term.factor), |product, &it| b.imul(product, it)))
        });
        // The offset may be negative, where the first invocations have returned.
        (outputs.limit, outputs.lap) = (b.smax(b.isub(counter.limit, offset), 0), induction.step);
    });
    entry_test.into_iter().for_each(|(test, truth)| make_constant(&mut func, test, truth.into()));
    let leaving = old[latch.block].edges[1 - latch.index as usize].clone();
    lanelift_opt::make_jump(&mut func, latch.block, leaving);
    func[data.header].params.clear();
    nest.entry(this).edge_mut(&mut func).args.clear();
    func.alias(induction.param, induction.start);
    func.resolve_aliases();
    let [_, height, depth] = crate::prepare::kernel(old).workgroup_size;
    resize(&mut func, [1 << 31, height, depth]);
    Some(Laps { func, alignment: 1 << source.facts.get(old, induction.step).bits.trailing_zeros().min(30) })
}

/// The comparison of the counter's start with its limit, and its truth where the loop runs.
fn entry_test(source: &Source, start: Value, cond: IntCC, limit: Value) -> Option<(Value, bool)> {
    source.insts().find_map(|(block, inst)| {
        let (func, data) = (source.func, &source.func[inst]);
        let test = func.def(*data.args.first()?).filter(|test| data.opcode == Brif && test.opcode == Icmp)?;
        let truth = test.imm.int_cc() == cond;
        let skips = super::exits::only_returns(source, func[block].edges[usize::from(truth)].block);
        let is_it = test.args[..] == [start, limit] && (truth || test.imm.int_cc() == cond.inverse());
        (is_it && skips && source.nest.loops.depth(block) == 0).then_some((data.args[0], truth))
    })
}
