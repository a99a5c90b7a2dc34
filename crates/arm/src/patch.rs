//! Fills in the distances of branches and references.

use lanelift_arm_isa::Op;
use lanelift_arm_isa::thumb::helium::LE;
use lanelift_arm_isa::thumb::integer::*;
use lanelift_isel::{Patch, RelocationKind};

/// Replaces the last operand of the instruction that `bytes` starts with, which has form number `form` of `op`.
/// `blank` is what it was emitted with.
fn replace_last(bytes: &mut [u8], op: Op, form: usize, blank: i32, value: i64) -> bool {
    let form = &op.forms[form];
    let bits = |value: i32| form.fields.last()?.bits(value, 32);
    let Some((old, new)) = bits(blank).zip(i32::try_from(value).ok().and_then(bits)) else { return false };
    let change = if form.bytes() == 4 { (old ^ new).rotate_left(16) } else { old ^ new };
    bytes.iter_mut().zip(change.to_le_bytes()).for_each(|(byte, change)| *byte ^= change);
    true
}

/// The target that a branch is emitted with.
pub const AHEAD: i32 = 4;
/// The target that the end of a loop is emitted with.
pub const BEHIND: i32 = 0;

/// The numbers of a branch's forms.
pub const WIDE: usize = 0;
pub const NARROW: usize = 1;

pub const JUMP: [Patch; 2] =
    [|bytes, to| replace_last(bytes, B, WIDE, AHEAD, to), |bytes, to| replace_last(bytes, B, NARROW, AHEAD, to)];
pub const BRANCH: [Patch; 2] =
    [|bytes, to| replace_last(bytes, B_IF, WIDE, AHEAD, to), |bytes, to| replace_last(bytes, B_IF, NARROW, AHEAD, to)];
pub const BRANCH_ON_ZERO: Patch = |bytes, to| replace_last(bytes, CBZ, 0, AHEAD, to);
pub const LOOP_END: Patch = |bytes, to| replace_last(bytes, LE, 0, BEHIND, to);
pub const ADDRESS: Patch = |bytes, to| replace_last(bytes, ADR, 0, AHEAD, to);

/// `R_ARM_THM_CALL`, counted from four bytes on.
pub static CALL: RelocationKind =
    RelocationKind { elf_type: 10, patch: |bytes, to| replace_last(bytes, BL, 0, AHEAD, to + 4) };

/// `R_ARM_THM_MOVW_PREL_NC`. It is given either the distance to a Thumb function, or for an object file the addend,
/// which is the distance to the instruction itself. No function starts with this instruction, so they differ.
pub static LOW_HALF: RelocationKind = RelocationKind {
    elf_type: 49,
    patch: |bytes, to| replace_last(bytes, MOVW, 0, 0, if to == -12 { to } else { to | 1 } & 0xffff),
};
/// `R_ARM_THM_MOVT_PREL`, whose addend is not shifted.
pub static HIGH_HALF: RelocationKind = RelocationKind {
    elf_type: 50,
    patch: |bytes, to| replace_last(bytes, MOVT, 0, 0, if to == -8 { to } else { to >> 16 } & 0xffff),
};
