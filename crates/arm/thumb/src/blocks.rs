//! The last pass: puts guarded instructions in IT and VPT blocks, and finds where the flags are free to change.

use alloc::vec::Vec;

use lanelift_arm_common::{Asm, Cond, Guard, MInst, Test, Touched, asm};
use lanelift_arm_isa::thumb::{helium::*, integer::*};
use lanelift_arm_isa::{Effect, Op};

/// Neither kind of block holds more instructions than this.
const MAX_LENGTH: usize = 4;

/// Each compare with its form that also starts a VPT block.
static COMPARES: [(Op, Op); 6] = [
    (VCMP, VPT),
    (VCMP_R, VPT_R),
    (VCMP_ZERO, VPT_ZERO),
    (VCMP_F, VPT_F),
    (VCMP_F_R, VPT_F_R),
    (VCMP_F_ZERO, VPT_F_ZERO),
];

fn guard_of(inst: &MInst) -> Guard {
    inst.real().map_or(Guard::None, |asm| asm.guard)
}

/// Puts an `it`, a `vpst` or a `vpt` before each run of guarded instructions.
pub fn open_blocks(insts: &mut Vec<MInst>) {
    if insts.iter().all(|inst| guard_of(inst) == Guard::None) {
        return;
    }
    let mut out: Vec<MInst> = Vec::with_capacity(insts.len() + 8);
    let mut rest = &insts[..];
    while let Some(first) = rest.first() {
        let guard = guard_of(first);
        let length = rest.iter().take(MAX_LENGTH).take_while(|inst| guard_of(inst) == guard).count();
        match guard {
            Guard::None => {}
            Guard::If(Cond(code)) => {
                // The mask repeats the condition's low bit for each further instruction, and then has a one.
                let slots = if code & 1 == 1 { 0xf << (5 - length) & 0xf } else { 0 };
                out.push(asm!(IT, i32::from(code) << 4 | slots | 16 >> length).into());
            }
            Guard::Lanes => {
                let compare = out.last().and_then(MInst::real).filter(|last| last.guard == Guard::None);
                match compare.and_then(|asm| Some((*asm, COMPARES.iter().find(|row| row.0 == asm.op)?.1))) {
                    Some((mut compare, op)) => {
                        out.pop();
                        compare.args[1] = (length as i32).into();
                        out.push(Asm { op, ..compare }.into());
                    }
                    None => out.push(asm!(VPST, length as i32).into()),
                }
            }
        }
        out.extend_from_slice(&rest[..length]);
        rest = &rest[length..];
    }
    out.shrink_to_fit();
    *insts = out;
}

/// Lets a subtraction set the flags for the branch that tests its result for zero.
pub fn branch_on_subtraction(insts: &mut [MInst]) {
    let Some((branch, body)) = insts.split_last_mut() else { return };
    let &mut MInst::Branch(Test::Zero { cond, reg, .. }) = branch else { return };
    for inst in body.iter_mut().rev() {
        let MInst::Real(asm) = inst else { return };
        if asm.touched().written & Touched::bit(reg) != 0 {
            if asm.op == SUBS_IMM || asm.op == SUB_IMM && asm.guard == Guard::None && SUBS_IMM.takes(32, asm.number(2))
            {
                asm.op = SUBS_IMM;
            } else if asm.op == SUB && asm.guard == Guard::None && asm.number(3) == 0 {
                asm.op = SUBS;
            } else {
                return;
            }
            *branch = MInst::Branch(Test::Flags(cond));
            return;
        }
        if matches!(asm.guard, Guard::If(_)) || matches!(asm.op.effect, Effect::SetsFlags | Effect::ReadsFlags) {
            return;
        }
    }
}

/// For each instruction, whether anything reads the flags as they are after it. They are dead between blocks.
pub fn live_flags(insts: &[MInst], live: &mut Vec<bool>) {
    live.clear();
    live.resize(insts.len(), false);
    let mut is_live = false;
    for (inst, after) in insts.iter().zip(live).rev() {
        *after = is_live;
        is_live = match inst {
            MInst::Real(asm) if asm.op.effect == Effect::SetsFlags => false,
            MInst::Real(asm) => is_live || asm.op.effect == Effect::ReadsFlags,
            MInst::Branch(Test::Flags(_)) | MInst::TrapIf(..) | MInst::JumpTable { .. } => true,
            _ => is_live,
        };
    }
}
