//! Fully unrolls innermost loops that run a small, constant number of times.

use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::target::Operation;
use lanelift_ir::{Block, Controls, Function, Imm, InstData, Loop, Opcode, Props, Region, RegionData, Switch, Value};
use smallvec::SmallVec;

use super::Nest;
use super::copy::Copier;
use crate::flow::make_jump;
use crate::private::MAX_ELEMENTS;

/// Short loops with a constant count as straight code.
pub const UNROLL: Switch = Switch::for_speed("unroll");

/// The most instructions that one loop may become.
const BUDGET: usize = 320;
/// The budget of a loop that has an unroll hint, or whose private arrays could then live in registers.
const GENEROUS_BUDGET: usize = 2048;
/// Copies of a larger body save nothing, and overflow the processor's cache of decoded instructions.
const MAX_HINTED_BODY: usize = 200;
/// The budget of a loop that only fills or copies a private array which stays in memory.
const COPY_BUDGET: usize = 64;
/// The fewest iterations over a buffer that the planner may want as a loop. It loads shorter rows whole.
const MIN_ROW: usize = 12;
/// No loop is unrolled in a function that has grown to this.
const MAX_FUNCTION: usize = 16 * 1024;
/// Loops that leave no array in memory stay rolled if the function would grow beyond this. It would take long to
/// compile, and most of it is then cases that do not run.
const MAX_LUXURIOUS: usize = 4 * 1024;

/// Which loops stay, though they fit their budgets.
#[derive(Clone, Copy)]
pub enum Keep<'a> {
    /// The outermost of those over workgroup memory, and long ones over buffers, unless a hint or a private array asks otherwise.
    ForPlanner,
    /// Those with these headers.
    Headers(&'a [Block]),
    /// All that run more than once.
    All,
}

/// Unrolls each loop that fits its budget, and returns whether there was one.
pub fn unroll(func: &mut Function, controls: &Controls, keep: Keep) -> bool {
    if !controls.enabled(UNROLL) {
        return false;
    }
    let Some(nest) = Nest::canonical(func) else { return false };
    let mut copier = Copier::default();
    let (before, mut chosen) = (func.layout_insts().count(), Vec::new());
    let mut growth_left = MAX_FUNCTION.saturating_sub(before);
    let stays_in_memory = arrays_in_memory(func, &nest);
    let is_hinted = |block: Block| func[block].unroll && nest.loops.headed_by(block).is_some();
    let has_array = loops_with(&nest, |block| has(func, block, |data| indexes_private_array(func, data)));
    let has_hint = loops_with(&nest, is_hinted);
    let is_wanted = |this: Loop| has_array[this] || has_hint[this];
    let has_barrier = loops_with(&nest, |block| has(func, block, |data| data.opcode == Opcode::Barrier));
    for (this, data) in nest.loops.all.iter().filter(|(_, data)| data.is_innermost) {
        let blocks = nest.loops.blocks(this);
        let insts = || blocks.iter().flat_map(|&block| &func[block].insts).map(|&inst| &func[inst]);
        let size: usize = insts().map(weight).sum();
        let mut accesses = insts().filter_map(|data| data.imm.region_access());
        let is_bulk_copy = !func[data.header].unroll
            && accesses.any(|access| stays_in_memory[access.region])
            && insts().all(only_moves);
        let frees_array = nest.loops.enclosing(data.header).any(|it| has_array[it]);
        let budget = growth_left.min(match (is_bulk_copy, is_wanted(this)) {
            (true, _) => COPY_BUDGET,
            (false, true) if size > MAX_HINTED_BODY && !frees_array => BUDGET,
            (false, true) => GENEROUS_BUDGET,
            (false, false) => BUDGET,
        });
        let Some(trips) = trip_count(func, &nest, this, budget / size) else { continue };
        let is_inner =
            data.parent.is_some_and(|it| !has_barrier[it] && trip_count(func, &nest, it, MAX_ELEMENTS).is_some());
        let is_planned = |data: &InstData| match region(func, data) {
            Some(RegionData::Workgroup { .. }) => !is_inner,
            Some(RegionData::Buffer { .. }) => trips >= MIN_ROW,
            _ => false,
        };
        let is_waiting = |around: Loop| is_wanted(around) && trip_count(func, &nest, around, MAX_ELEMENTS).is_some();
        let is_kept = match keep {
            Keep::ForPlanner => !nest.loops.enclosing(data.header).any(is_waiting) && insts().any(is_planned),
            Keep::Headers(headers) => headers.contains(&data.header),
            Keep::All => trips > 1,
        };
        if !is_kept {
            growth_left -= trips * size;
            chosen.push((this, trips, if frees_array { 0 } else { (trips - 1) * size }));
        }
    }
    let has_room = before + chosen.iter().map(|&(.., luxury)| luxury).sum::<usize>() <= MAX_LUXURIOUS;
    for (this, trips, luxury) in chosen {
        if luxury > COPY_BUDGET && !has_room || !controls.spend() {
            continue;
        }
        let (blocks, data) = (nest.loops.blocks(this), &nest.loops[this]);
        let (mut entry, back) = (nest.entry(this).block, nest.back_edge(this));
        for trip in 1..=trips {
            copier.copy(func, blocks);
            func[entry].edges[0].block = copier.copy_of(data.header);
            entry = copier.copy_of(back.block);
            let taken = if trip == trips { 1 - back.index } else { back.index };
            make_jump(func, entry, func[entry].edges[taken as usize].clone());
        }
    }
    copier.finish(func)
}

/// What a copy of an instruction counts for. All copies share a constant.
fn weight(data: &InstData) -> usize {
    match data.imm {
        Imm::Bits(_) => 0,
        _ if data.opcode.has(Props::APPROXIMATE) => 16,
        _ => 1,
    }
}

fn region<'a>(func: &'a Function, data: &InstData) -> Option<&'a RegionData> {
    Some(&func.kernel.as_ref()?.regions[data.imm.region_access()?.region])
}

fn indexes_private_array(func: &Function, data: &InstData) -> bool {
    let is_indexed = data.args.last().is_some_and(|&offset| func.constant(offset).is_none());
    is_indexed && matches!(region(func, data), Some(RegionData::Private { .. }))
}

fn has(func: &Function, block: Block, is_wanted: impl Fn(&InstData) -> bool) -> bool {
    func[block].insts.iter().any(|&inst| is_wanted(&func[inst]))
}

/// The loops with such a block outside their inner loops.
fn loops_with(nest: &Nest, is_such: impl Fn(Block) -> bool) -> SecondaryMap<Loop, bool> {
    let mut found = SecondaryMap::new();
    for &block in &nest.loops.order {
        if let Some(this) = nest.loops.innermost(block) {
            found[this] |= is_such(block);
        }
    }
    found
}

/// Whether an instruction is of a kind that a loop needs in order to fill or copy an array.
fn only_moves(data: &InstData) -> bool {
    use Opcode::*;
    data.args.is_empty() || matches!(data.opcode, RegionLoad | RegionStore | IndexOffset | Iadd | Band | Icmp | Brif)
}

/// The private regions that unrolling cannot turn into values: they are too large, or have an index that comes from
/// more than constants and the counters of short loops.
fn arrays_in_memory(func: &Function, nest: &Nest) -> SecondaryMap<Region, bool> {
    let mut stays_in_memory = SecondaryMap::new();
    let is_private = |data: &RegionData| matches!(data, RegionData::Private { .. });
    let Some(kernel) = func.kernel.as_ref().filter(|kernel| kernel.regions.values().any(is_private)) else {
        return stays_in_memory;
    };
    let mut is_known: SecondaryMap<Value, bool> = SecondaryMap::new();
    for &block in &nest.loops.order {
        if let Some(this) = nest.loops.headed_by(block)
            && trip_count(func, nest, this, MAX_ELEMENTS).is_some()
        {
            for (&param, &start) in func[block].params.iter().zip(&nest.entry(this).edge(func).args) {
                is_known[param] = is_known[start];
            }
        }
        for &inst in &func[block].insts {
            let data = &func[inst];
            let holds = data.is_pure() && data.opcode != Opcode::Builtin && data.args.iter().all(|&arg| is_known[arg]);
            func.results(inst).for_each(|result| is_known[result] = holds);
            if let Some(access) = data.imm.region_access()
                && let RegionData::Private { bytes } = kernel.regions[access.region]
            {
                let offset = data.args[usize::from(data.opcode == Opcode::RegionStore)];
                // The size includes padding and wider members, so this only rules out an array that is far too large.
                let is_large = bytes as usize > MAX_ELEMENTS * 2 * data.ty.bytes().max(4) as usize;
                stays_in_memory[access.region] |= is_large || !is_known[offset];
            }
        }
    }
    stays_in_memory
}

/// The number of iterations, if it is constant and at most `most`. It is found by evaluating the latch's test, which
/// must depend on one parameter through one operation with a constant.
pub(super) fn trip_count(func: &Function, nest: &Nest, this: Loop, most: usize) -> Option<usize> {
    let back = nest.back_edge(this);
    let branch = &func[func.terminator(back.block)];
    let (next, cond, limit) = match nest.latch_test(func, this) {
        Some((cond, next, limit)) => (next, cond, func.constant(limit)?),
        None if branch.opcode == Opcode::Brif && back.index == 0 => (branch.args[0], lanelift_ir::IntCC::Ne, 0),
        None => return None,
    };
    let index = back.edge(func).args.iter().position(|&arg| arg == next)?;
    let (param, step) = (func[nest.loops[this].header].params[index], func.def(next)?);
    let test = Operation { imm: Imm::IntCC(cond), ..Operation::new(Opcode::Icmp, func.ty(next)) };
    let mut current = func.constant(nest.entry(this).edge(func).args[index])?;
    for trips in 1..=most {
        let operand = |&arg: &Value| if arg == param { Some(current) } else { func.constant(arg) };
        let args: SmallVec<[u64; 3]> = step.args.iter().map(operand).collect::<Option<_>>()?;
        current = lanelift_interp::lane(&Operation::of(func, step), &args).ok()?;
        if lanelift_interp::lane(&test, &[current, limit]).ok()? == 0 {
            return Some(trips);
        }
    }
    None
}
