//! A list scheduler that fills packets.
//!
//! It runs twice. Before allocation it orders the blocks of loops, minding how many registers are live, so that the
//! allocator's choices do not get in the way. Afterwards it makes the packets of each run of instructions between
//! labels, moving harmless ones above the branches within it.

mod graph;
mod list;
mod pipeline;
mod pressure;
mod resources;

use alloc::vec::Vec;

use lanelift_hexagon_isa::Class;
use lanelift_hexagon_isa::table::*;
use lanelift_ir::{Controls, Switch};
use lanelift_isel::{Code, Reg};
use smallvec::SmallVec;

use self::graph::Graph;
pub use self::pipeline::{PIPELINE, overlap_iterations};
use self::pressure::Pressure;
pub use self::resources::{may_need_extender, needs_upper_slot};
use crate::flatten::{Fixed, Item};
use crate::inst::{Arg, Inst};
use crate::machine_inst::MInst;
use crate::regs::{POSITIONS, bit};
use crate::variants;

/// Packets of more than one instruction.
pub const SCHEDULE: Switch = Switch::unless_quick("schedule");

/// Longer runs are cut, which keeps the time linear.
const MAX_RUN: usize = 256;
/// With no more items than this, at up to 12 bytes each, a conditional jump reaches anywhere without an extender.
const MAX_NEAR_ITEMS: usize = 5000;

/// The instructions of a packet, from the highest slot down.
#[derive(Clone, Debug, Default)]
pub struct Group {
    pub insts: Vec<Inst>,
    pub ends_loop: [bool; 2],
    /// It has room for each jump to take an extender.
    pub is_far: bool,
}

pub enum Line {
    Packet(Group),
    Fixed(Fixed),
}

/// Reorders the blocks of loops, which are in SSA form and whose registers have these `uses`.
pub fn order_loops(code: &mut Code<MInst>, uses: &[u32]) {
    let mut graph = Graph::new(POSITIONS + code.regs.count());
    let mut pressure = Pressure::new(uses);
    for position in 0..code.order.len() {
        let label = code.order[position];
        if (code[label].cold && !code[label].heads_inner_loop) || code[label].loop_depth == 0 {
            continue;
        }
        // A value that goes round the loop should not be made while the one that it replaces is still needed.
        let back = code[label].succs.iter().map(|&succ| &code[succ]).find(|edge| edge.succs.first() == Some(&label));
        let replaces: Vec<(Reg, Reg)> =
            back.iter().flat_map(|edge| edge.args.iter().copied().zip(code[label].params.iter().copied())).collect();
        let block = &mut code[label];
        for run in block.insts.split_mut(|inst| inst.real().is_none()).flat_map(|run| run.chunks_mut(MAX_RUN)) {
            graph.clear();
            run.iter().filter_map(MInst::real).for_each(|inst| graph.add(inst, None, &replaces));
            pressure.start(&graph, &block.params);
            let mut places = run.iter_mut();
            list::schedule(&mut graph, Some(&mut pressure), false, |graph, members, _| {
                members
                    .iter()
                    .zip(places.by_ref())
                    .for_each(|(&node, place)| *place = MInst::Real(graph.nodes[node].inst));
            });
        }
    }
}

/// Groups allocated instructions into packets.
pub fn packets(items: &[Item], controls: &Controls) -> Vec<Line> {
    let size = |item: &Item| match item {
        Item::Fixed(Fixed::Table(_, entries)) => entries.len(),
        Item::Fixed(Fixed::FunctionAddress(..)) => 2,
        _ => 1,
    };
    let is_far = items.iter().map(size).sum::<usize>() > MAX_NEAR_ITEMS;
    let longest = if controls.enabled(SCHEDULE) { MAX_RUN } else { 1 };
    let (mut lines, mut graph) = (Vec::new(), Graph::new(POSITIONS));
    let flush = |graph: &mut Graph, lines: &mut Vec<Line>| {
        let first = lines.len();
        list::schedule(graph, None, is_far, |graph, members, insts| {
            let live = members.iter().find_map(|&node| graph.nodes[node].exit).map(|[taken, other]| taken | other);
            if let (Some(live), Some(Line::Packet(last))) = (live, lines[first..].last_mut())
                && join_as_new_value_jump(last, &insts, live)
            {
                return;
            }
            lines.push(Line::Packet(Group { insts: insts.into_vec(), ends_loop: [false; 2], is_far }));
        });
        graph.clear();
    };
    for item in items {
        match item {
            Item::Inst(inst) => graph.add(inst, None, &[]),
            Item::Exit(inst, live) => graph.add(inst, Some(**live), &[]),
            Item::EndLoop(_) | Item::Fixed(_) => {}
        }
        let goes_on = matches!(item, Item::Exit(..)) || matches!(item, Item::Inst(inst) if !inst.op.class.is_branch());
        if !goes_on || graph.nodes.len() >= longest {
            flush(&mut graph, &mut lines);
        }
        match item {
            &Item::EndLoop(level) => end_loop(&mut lines, level),
            Item::Fixed(fixed) => lines.push(Line::Fixed(fixed.clone())),
            _ => {}
        }
    }
    lines
}

/// Marks the last packet as the end of a hardware loop, or adds an empty one if that cannot be.
fn end_loop(lines: &mut Vec<Line>, level: usize) {
    let objects = |inst: &Inst| {
        inst.op.class.is_branch()
            || matches!(inst.op.class, Class::Solo | Class::VectorExtract)
            || !inst.implied().1.is_empty()
    };
    match lines.last_mut() {
        Some(Line::Packet(last)) if !last.insts.iter().any(objects) && !last.ends_loop[level..].contains(&true) => {
            last.ends_loop[level] = true;
        }
        _ => lines.push(Line::Packet(Group { ends_loop: [level == 0, level == 1], ..Group::default() })),
    }
}

/// Adds to `last` the packet `next`, if that only compares a result of `last` and jumps, and the predicate is not
/// among the registers that are `live` afterwards.
fn join_as_new_value_jump(last: &mut Group, next: &[Inst], live: u128) -> bool {
    let &[compare, jump] = next else { return false };
    let (compare, jump) = if compare.op == IF_JUMP { (jump, compare) } else { (compare, jump) };
    let ([Arg::Reg(flag), Arg::Reg(x), y, ..], Some((_, op))) = (compare.args, variants::jumping(&compare)) else {
        return false;
    };
    let writer = |reg: Reg| last.insts.iter().find(|inst| inst.results().any(|result| result == reg));
    let is_ready = |inst: &Inst| resources::forwards(inst, x) && matches!(inst.op.class, Class::Alu | Class::Extended);
    let allows_new_value_jump =
        |inst: &Inst| !inst.op.class.is_branch() && !inst.op.class.is_store() && inst.implied().1.is_empty();
    let is_worthwhile = jump.new
        && jump.args[0] == compare.args[0]
        && live & bit(flag) == 0
        && writer(x).is_some_and(is_ready)
        && y.regs().iter().all(|&y| writer(y).is_none())
        && last.insts.iter().all(allows_new_value_jump);
    if !is_worthwhile {
        return false;
    }
    let mut insts = SmallVec::<[Inst; 5]>::from_slice(&last.insts);
    insts.push(Inst { op, args: Inst::new(op, &[x.into(), y, jump.args[1]]).args, new: false, ..jump });
    let Some(ordered) = resources::arrange(&insts, last.is_far) else { return false };
    last.insts = ordered.into_vec();
    true
}
