//! If-conversion after allocation: merges short blocks into the block that branches to them.
//!
//! An instruction that cannot affect the other path moves as it is, and any other is predicated. This removes the
//! branches of small conditionals, and the blocks that hold only a loop's copies.

use alloc::vec::Vec;

use lanelift_ir::Switch;
use lanelift_isel::{Code, Label};

use crate::inst::Inst;
use crate::liveness::Liveness;
use crate::machine_inst::{Cond, MInst, Test};
use crate::regs::bit;
use crate::variants;

/// Short branches as predicated instructions.
pub const PREDICATE_BRANCHES: Switch = Switch::unless_quick("predicate");

/// Up to this many instructions fill about the packet that a branch would have cost.
const MAX_INSTRUCTIONS: usize = 4;
/// A loop's back edge is nearly always taken, so more of its instructions are worth moving.
const MAX_LOOP_COPIES: usize = 16;

pub fn short_branches(code: &mut Code<MInst>) {
    let (liveness, entries, positions) = (Liveness::new(code), code.predecessor_counts(), code.positions());
    let mut changed = false;
    for position in 0..code.order.len() {
        let label = code.order[position];
        let cond = match code[label].insts.last() {
            Some(&MInst::Branch(Test::Predicate { cond, .. })) => Some(cond),
            Some(MInst::Branch(Test::EndLoop { .. })) => None,
            _ => continue,
        };
        let sides = [code[label].succs[0], code[label].succs[1]];
        let is_arm = |side: Label| entries[side.index()] == 1 && code[side].insts.last().is_some_and(MInst::is_jump);
        let beyond = sides.map(|side| if is_arm(side) { code[side].succs[0] } else { side });
        let mut live = sides.map(|side| liveness.entering(side));
        let mut moved = [None, None];
        for side in (0..2).filter(|&side| is_arm(sides[side]) && !code[sides[side]].cold) {
            let goes_back = positions[beyond[side].index()] <= position;
            let limit = match goes_back {
                true => MAX_LOOP_COPIES,
                false if beyond[0] == beyond[1] => MAX_INSTRUCTIONS,
                false => continue,
            };
            let cond = cond.map(|cond| Cond { negated: cond.negated ^ (side == 1), ..cond });
            let body = code[sides[side]].insts.split_last().map(|(_, body)| body).filter(|body| body.len() <= limit);
            moved[side] = body.and_then(|body| {
                body.iter().map(|inst| guarded(inst.real()?, cond, live[1 - side])).collect::<Option<Vec<_>>>()
            });
            if moved[side].is_some() {
                live[side] |= liveness.entering(beyond[side]);
            }
        }
        if moved.iter().all(Option::is_none) {
            continue;
        }
        let mut terminator = code[label].insts.pop().expect("the block has a terminator");
        for (side, insts) in moved.into_iter().enumerate() {
            let Some(insts) = insts else { continue };
            code[label].insts.extend(insts.into_iter().map(MInst::Real));
            code[label].succs[side] = beyond[side];
            code[sides[side]] = Default::default();
        }
        if code[label].succs[0] == code[label].succs[1] && cond.is_some() {
            code[label].succs.pop();
            terminator = MInst::Jump;
        }
        code[label].insts.push(terminator);
        changed = true;
    }
    if changed {
        code.simplify();
    }
}

/// `inst` in a form that is harmless when `cond` fails and the registers `live` are needed.
fn guarded(inst: &Inst, cond: Option<Cond>, live: u128) -> Option<Inst> {
    let written = inst.results().fold(0, |set, reg| set | bit(reg));
    if cond.is_some_and(|cond| written & bit(cond.reg) != 0) {
        return None;
    }
    if inst.is_pure() && written & live == 0 { Some(*inst) } else { variants::predicated(inst, cond?) }
}
