//! Gives a busy inner loop its own copies of the core registers that it only reads, before allocation.
//!
//! regalloc2 weighs a value by its uses per length of life. One that lives through an outer loop is light however hot
//! the inner one is, so it is spilled there. A copy that lives only through the inner loop is heavy.

use alloc::collections::{BTreeMap, BTreeSet};

use lanelift_arm_common::{CORE, MInst};
use lanelift_isel::{Code, MachineInst, Reg, for_each_operand};

use crate::loops::Shape;

/// With fewer invariants the allocator does well unaided, and the copies would only cost.
const LEAST_INVARIANTS: usize = 4;
/// The core registers, less two for temporaries.
const ROOM: usize = 11;

pub fn copy_into_loop(code: &mut Code<MInst>, shape: &Shape) {
    let (mut read, mut written) = (BTreeSet::new(), BTreeSet::new());
    for &label in &shape.blocks {
        let block = &mut code[label];
        written.extend(block.params.iter().copied());
        let mut note = for_each_operand(|reg, role| {
            if reg.is_virtual() && reg.class() == CORE {
                if role.access.writes() { &mut written } else { &mut read }.insert(*reg);
            }
        });
        block.insts.iter_mut().for_each(|inst| inst.operands(&mut note));
    }
    let room = ROOM.saturating_sub(code[shape.header].params.iter().filter(|param| param.class() == CORE).count());
    if read.difference(&written).count() < LEAST_INVARIANTS {
        return;
    }
    let copies: BTreeMap<Reg, Reg> =
        read.difference(&written).take(room).map(|&reg| (reg, code.regs.fresh(CORE))).collect();
    for &label in &shape.blocks {
        let mut rename = for_each_operand(|reg, _| *reg = copies.get(reg).copied().unwrap_or(*reg));
        code[label].insts.iter_mut().for_each(|inst| inst.operands(&mut rename));
    }
    let entry = &mut code[shape.entry].insts;
    let end = entry.len() - 1;
    entry.splice(end..end, copies.into_iter().map(|(from, to)| MInst::Copy { to, from }));
}
