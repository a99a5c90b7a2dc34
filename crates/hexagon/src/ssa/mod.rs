//! Improvements to machine IR while it is still in SSA form.

mod accumulate;
mod counted;
mod increment;
mod redundancy;

use alloc::vec;
use alloc::vec::Vec;

use lanelift_ir::Controls;
use lanelift_isel::{Code, for_each_operand};

use crate::machine_inst::MInst;
use crate::schedule;

pub fn improve(code: &mut Code<MInst>, controls: &Controls) {
    redundancy::share_and_hoist(code);
    redundancy::remake_passed_constants(code);
    let mut uses = count_uses(code);
    if controls.enabled("hardware-loops") {
        counted::use_hardware_loops(code, &mut uses);
    }
    redundancy::remove_dead(code, &mut uses);
    accumulate::widening_sums(code, &uses);
    increment::fold_into_accesses(code, &mut uses);
    if controls.enabled("schedule") {
        schedule::order_loops(code, &uses);
    }
}

/// How often each virtual register is read or passed to a block.
fn count_uses(code: &mut Code<MInst>) -> Vec<u32> {
    let mut uses = vec![0; code.regs.count()];
    code.operands(&mut for_each_operand(|reg, role| {
        if reg.is_virtual() && !role.access.writes() {
            uses[reg.index()] += 1;
        }
    }));
    code.blocks.iter().flat_map(|block| &block.args).for_each(|reg| uses[reg.index()] += 1);
    uses
}
