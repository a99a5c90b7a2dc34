//! Moves each instruction out of the loops that its operands do not change in.

use alloc::vec::Vec;

use lanelift_ir::entity::SecondaryMap;
use lanelift_ir::{Controls, Flags, Function, InstData, Loop, Props, Switch};

use super::Nest;
use crate::table::{Entry, Key, Table};

/// Loop-invariant motion.
pub const HOIST: Switch = Switch::unless_quick("licm");

/// Hoists invariant instructions in one sweep, and merges equal ones that reach the same preheader.
pub fn hoist(func: &mut Function, nest: &Nest, controls: &Controls) {
    if !controls.enabled(HOIST) {
        return;
    }
    let mut def_blocks = nest.homes(func);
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
    // For each loop, the last block that every iteration passes.
    let mut passed = SecondaryMap::with_default(func.entry());
    for this in nest.loops.all.keys() {
        let exits = nest.exits(func, this).map(|exit| exit.block);
        passed[this] = exits.fold(nest.back_edge(this).block, |end, exit| nest.dominators.common(end, exit));
    }
    let (mut table, mut insts, mut has_aliases) = (Table::default(), Vec::new(), false);
    for &block in nest.loops.order.iter().filter(|&&block| nest.loops.depth(block) > 0) {
        insts.append(&mut func[block].insts);
        for inst in insts.drain(..) {
            func.resolve_args(inst);
            let data = &func[inst];
            if !is_movable(data) {
                func[block].insts.push(inst);
                continue;
            }
            let mut destination = block;
            for this in nest.loops.enclosing(block) {
                let is_invariant = data.args.iter().all(|&arg| !nest.loops.contains(this, def_blocks[arg]));
                // What rarely runs would only take a register from the rest of the loop.
                let is_rare = func[block].cold && !func[nest.loops[this].header].cold;
                let always_runs = || nest.dominators.dominates(destination, passed[this]);
                let is_safe = !data.opcode.has(Props::READS)
                    || (data.flags.has(Flags::READONLY) || data.flags.has(Flags::EARLY) || !writes[this])
                        && (data.flags.has(Flags::CAN_MOVE) || always_runs());
                // The check that let a division skip its own may lie in the loop.
                let needs_check = data.flags.has(Flags::SAFE_OPERANDS);
                if !is_invariant || is_rare || !is_safe || needs_check || !nest.is_worth_registers(func, this, controls)
                {
                    break;
                }
                destination = nest.entry(this).block;
            }
            if destination == block || !controls.spend() {
                func[block].insts.push(inst);
                continue;
            }
            let key = Key::of(data, destination.as_u32());
            if let Some(equal) = table.get(func, data, key) {
                has_aliases = true;
                func.results(inst).zip(func.results(equal.inst)).for_each(|(old, new)| func.alias(old, new));
            } else {
                table.set(func, Entry { inst, key, value: func.result(inst), block: destination });
                func.results(inst).for_each(|result| def_blocks[result] = destination);
                let before_terminator = func[destination].insts.len() - 1;
                func[destination].insts.insert(before_terminator, inst);
            }
        }
    }
    if has_aliases {
        func.resolve_aliases();
    }
}

fn is_movable(data: &InstData) -> bool {
    !data.has_effect() && !data.opcode.has(Props::CONVERGENT)
}
