//! Moves each instruction out of the loops that its operands do not change in.

use alloc::vec::Vec;
use core::mem::take;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Block, Controls, Flags, Function, InstData, Loop, Props};

use super::Nest;
use crate::names;
use crate::table::{Entry, Table};

/// One sweep. Equal instructions that reach one preheader become one.
pub fn hoist(func: &mut Function, nest: &Nest, controls: &Controls) {
    if !controls.enabled(names::HOIST) {
        return;
    }
    let mut homes = nest.homes(func);
    let mut writes: SecondaryMap<Loop, bool> = SecondaryMap::new();
    for &block in &nest.loops.order {
        if func[block]
            .insts
            .iter()
            .any(|&inst| func[inst].opcode.has(Props::WRITES) || func[inst].flags.has(Flags::VOLATILE))
        {
            nest.loops.enclosing(block).for_each(|this| writes[this] = true);
        }
    }
    let exits: Vec<Vec<Block>> =
        nest.loops.all.keys().map(|this| nest.exits(func, this).map(|exit| exit.block).collect()).collect();
    let mut table = Table::default();
    for &block in nest.loops.order.iter().filter(|&&block| nest.loops.depth(block) > 0) {
        for inst in take(&mut func[block].insts) {
            func.resolve_args(inst);
            let data = &func[inst];
            let mut home = block;
            for this in nest.loops.enclosing(block).take_while(|_| is_movable(data)) {
                let is_invariant = data.args.iter().all(|&arg| !nest.loops.contains(this, homes[arg]));
                // What rarely runs would only take a register from the rest of the loop.
                let is_rare = func[block].cold && !func[nest.loops[this].header].cold;
                let always_runs = || {
                    let mut ends = exits[this.as_u32() as usize].iter().copied().chain([nest.back_edge(this).block]);
                    ends.all(|end| nest.dominators.dominates(home, end))
                };
                let is_safe = !data.opcode.has(Props::READS)
                    || (data.flags.has(Flags::READONLY) || !writes[this])
                        && (data.flags.has(Flags::CAN_MOVE) || always_runs());
                // The check that let a division skip its own may lie in the loop.
                let needs_check = data.opcode.is_division() && data.flags.has(Flags::NOWRAP);
                if !is_invariant || is_rare || !is_safe || needs_check {
                    break;
                }
                home = nest.entry(this).block;
            }
            if home == block || !controls.spend() {
                func[block].insts.push(inst);
            } else if let Some(equal) = table.get(func, data, home.as_u32()) {
                func.results(inst).zip(func.results(equal.inst)).for_each(|(old, new)| func.alias(old, new));
            } else {
                table.set(func, Entry { inst, era: home.as_u32(), value: func.result(inst), block: home });
                func.results(inst).for_each(|result| homes[result] = home);
                let before_terminator = func[home].insts.len() - 1;
                func[home].insts.insert(before_terminator, inst);
            }
        }
    }
    func.resolve_aliases();
}

fn is_movable(data: &InstData) -> bool {
    !data.has_effect() && !data.opcode.has(Props::CONVERGENT)
}
