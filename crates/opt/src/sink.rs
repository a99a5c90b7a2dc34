//! Moves instructions down to where they are needed, so that they run less often and hold a register for less long.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::ordered::BTreeMap;
use lanelift_ir::{Block, Controls, Function, Inst, Opcode, Switch, Value};

use crate::loops::Nest;

/// Instructions and constants next to their uses.
pub const SINK: Switch = Switch::for_speed("sink");

/// Moves each pure instruction to the last block that dominates its uses, but never into a loop.
pub fn sink(func: &mut Function, nest: &Nest, controls: &Controls) {
    if !controls.enabled(SINK) {
        return;
    }
    let (dominators, loops) = (&nest.dominators, &nest.loops);
    let mut needed_in: SecondaryMap<Value, Option<Block>> = lanelift_ir::side_table(func.value_count());
    // Each instruction with its new place, last first.
    let mut placed = Vec::new();
    for &block in loops.order.iter().rev() {
        let need = |needed_in: &mut SecondaryMap<Value, Option<Block>>, value: Value, place: Block| {
            needed_in[value] = Some(needed_in[value].map_or(place, |other| dominators.common(place, other)));
        };
        func[block].edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| need(&mut needed_in, arg, block));
        while let Some(inst) = func[block].insts.pop() {
            let last = func
                .results(inst)
                .filter_map(|result| needed_in[result])
                .reduce(|first, second| dominators.common(first, second));
            let mut place = if func[inst].is_pure() { last.unwrap_or(block) } else { block };
            while let Some(further) = loops.enclosing(place).take_while(|&this| !loops.contains(this, block)).last() {
                place = nest.entry(further).block;
            }
            let place = if place == block || controls.spend() { place } else { block };
            func[inst].args.iter().for_each(|&arg| need(&mut needed_in, arg, place));
            placed.push((place, inst));
        }
    }
    placed.into_iter().rev().for_each(|(place, inst)| func[place].insts.push(inst));
    copy_constants(func, nest);
}

/// An integer constant is cheaper to make again than to spill. So each block gets its own, and each innermost loop
/// one in its preheader.
fn copy_constants(func: &mut Function, nest: &Nest) {
    let (def_blocks, mut copies) = (nest.homes(func), BTreeMap::new());
    let mut added: SecondaryMap<Block, Vec<Inst>> = SecondaryMap::new();
    for &block in &nest.loops.order {
        let hot_loop = nest.loops.innermost(block).filter(|&this| nest.loops[this].is_innermost && !func[block].cold);
        let place = hot_loop.map_or(block, |this| nest.entry(this).block);
        let copy = |func: &mut Function, value: Value| match func.def(value) {
            Some(data) if data.opcode == Opcode::Iconst && ![block, place].contains(&def_blocks[value]) => {
                let data = data.clone();
                *copies.entry((place, value)).or_insert_with(|| {
                    let inst = func.make_inst(data, 0);
                    added[place].push(inst);
                    func.result(inst)
                })
            }
            _ => value,
        };
        func.rename_uses(block, copy);
    }
    for &block in &nest.loops.order {
        func[block].insts.splice(0..0, take(&mut added[block]));
    }
}
