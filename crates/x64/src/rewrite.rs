//! Operations that x86-64 lacks, rewritten as IR so that the optimiser can fold and hoist their constants.

use lanelift_ir::types::{I8, I16, I32};
use lanelift_ir::{Builder, Imm, InstData, Native, Opcode, Type, Value};

use crate::prepare::SHIFT_DOWN;

/// The replacement for an operation whose action is `Custom`.
pub fn custom(b: &Builder, data: &InstData) -> Option<Value> {
    let (ty, x) = (data.ty, data.args[0]);
    Some(match data.opcode {
        Opcode::Ishl | Opcode::Ushr => shift_bytes(b, data.opcode, x, data.args[1]),
        Opcode::Sshr => shift_signed(b, x, |x| b.ushr(x, data.args[1])),
        Opcode::SshrLanes => shift_signed(b, x, |x| b.ushr_lanes(x, data.args[1])),
        Opcode::Popcnt if ty.lanes() == 16 => count_byte_ones(b, x),
        Opcode::Permute if ty.lane_bits() == 8 => permute_as_words(b, x, data.args[1]),
        Opcode::Permute => permute_as_narrower(b, x, data.args[1]),
        Opcode::Reduce => reduce_by_halves(b, data.imm.reduce_op().opcode(), x, data.args[1]),
        _ => return None,
    })
}

/// A vector of `ty`'s size with lanes of type `lane`.
fn reshaped(ty: Type, lane: Type) -> Type {
    lane.with_lanes(ty.bits() / lane.bits())
}

/// Shifts words, then clears the bits that came from the neighbouring byte.
fn shift_bytes(b: &Builder, opcode: Opcode, x: Value, amount: Value) -> Value {
    let ty = b.ty(x);
    let shifted = b.op(opcode, &[b.cast(reshaped(ty, I16), x), b.band(amount, 7)]);
    b.band(b.cast(ty, shifted), b.splat(ty, b.op(opcode, &[b.bits(I8, 0xff), amount])))
}

/// After a logical shift, flipping the sign bit and subtracting it copies it upwards.
fn shift_signed(b: &Builder, x: Value, shift: impl Fn(Value) -> Value) -> Value {
    let sign = shift(b.bits(b.ty(x), b.ty(x).sign_bit()));
    b.isub(b.bxor(shift(x), sign), sign)
}

/// Looks each nibble up in a table.
fn count_byte_ones(b: &Builder, x: Value) -> Value {
    let table = b.lanes(b.ty(x), |nibble| nibble.count_ones().into());
    b.iadd(b.permute(table, x), b.permute(table, b.ushr(x, 4)))
}

/// Only the steps down to 128 bits cross within the register, which is slow.
fn reduce_by_halves(b: &Builder, opcode: Opcode, start: Value, x: Value) -> Value {
    let ty = b.ty(x);
    let halve = |x, step: u32| {
        let bytes = Imm::Native(Native { id: SHIFT_DOWN, results: 1, imm: (ty.bytes() >> step) as i32 });
        b.op(opcode, &[x, b.value(InstData::new(Opcode::TargetOp, ty, &[x]).with_imm(bytes))])
    };
    b.op(opcode, &[start, b.extractlane(0, (1..=ty.lanes().ilog2()).fold(x, halve))])
}

/// The even bytes and the odd ones each fetch the word that holds what they want, and shift it into place.
fn permute_as_words(b: &Builder, x: Value, indices: Value) -> Value {
    let ty = b.ty(x);
    let [x, indices] = [x, indices].map(|bytes| b.cast(reshaped(ty, I16), bytes));
    let fetch = |indices| b.ushr_lanes(b.permute(x, b.ushr(indices, 1)), b.band(b.ishl(indices, 3), 8));
    b.cast(ty, b.bor(b.band(fetch(indices), 0xff), b.ishl(fetch(b.ushr(indices, 8)), 8)))
}

/// Words are permuted as pairs of bytes, and qwords as pairs of dwords: index `i` becomes `2i` and `2i + 1`.
fn permute_as_narrower(b: &Builder, x: Value, indices: Value) -> Value {
    let ty = b.ty(x);
    let half = if ty.lane_bits() == 16 { I8 } else { I32 };
    let first = b.ishl(b.band(indices, ty.lanes() - 1), 1);
    let pairs = b.bor(first, b.ishl(b.bor(first, 1), half.bits()));
    b.cast(ty, b.permute(b.cast(reshaped(ty, half), x), b.cast(reshaped(ty, half), pairs)))
}
