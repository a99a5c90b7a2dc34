//! Operations that HVX lacks, rewritten as IR so that the optimiser sees them.

use lanelift_ir::types::{I8, I16X64};
use lanelift_ir::{Builder, Flags, InstData, IntCC, Opcode, ReduceOp, Value};

/// What adding to an `f32`'s bits doubles it.
const DOUBLING: u32 = 1 << 23;

/// The replacement for an operation whose action is `Custom`.
pub fn custom(b: &Builder, data: &InstData) -> Option<Value> {
    let (ty, x, y) = (data.ty, data.args[0], data.args[data.args.len() - 1]);
    match data.opcode {
        // Shifts halfwords, then clears the bits that came from the neighbouring byte.
        Opcode::Ishl => {
            let shifted = b.ishl(b.bitcast(I16X64, x), b.band(y, 7));
            Some(b.band(b.bitcast(ty, shifted), b.splat(ty, b.ishl(b.bits(I8, 0xff), y))))
        }
        // After a logical shift, flipping the sign bit and subtracting it copies it upwards.
        Opcode::Sshr => {
            let sign = b.splat(ty, b.ushr(b.bits(I8, 0x80), y));
            Some(b.isub(b.bxor(b.ushr(x, y), sign), sign))
        }
        // A number with its top bit set is halved, and the exponent makes up for it. No qfloat comes into it.
        Opcode::FcvtFromUint => {
            let is_large = b.vicmp(IntCC::Slt, x, 0);
            let bits = b.int_bits(b.fcvt_from_sint(ty, b.vselect(is_large, b.bor(b.ushr(x, 1), b.band(x, 1)), x)));
            Some(b.bitcast(ty, b.vselect(is_large, b.iadd(bits, DOUBLING), bits)))
        }
        Opcode::FcvtToUintSat => {
            let bits = b.int_bits(x);
            let is_large = b.vicmp(IntCC::Sge, bits, 2_147_483_648f32.to_bits());
            let whole = b.fcvt_to_sint_sat(ty, b.bitcast(b.ty(x), b.vselect(is_large, b.isub(bits, DOUBLING), bits)));
            Some(b.vselect(is_large, b.iadd(whole, whole), whole))
        }
        _ => reduce(b, data, x, y),
    }
}

/// Combines the vector with itself rotated by ever fewer lanes.
fn reduce(b: &Builder, data: &InstData, start: Value, x: Value) -> Option<Value> {
    let (ty, op) = (data.ty, data.imm.reduce_op());
    if matches!(op, ReduceOp::Fadd | ReduceOp::Fmul) && !data.flags.has(Flags::RELAXED) {
        return None;
    }
    let rotated = |x, by: u32| b.permute(x, b.lanes(ty.as_int(), |lane| ((lane + by) % ty.lanes()).into()));
    let all = (0..ty.lanes().ilog2()).fold(x, |x, log| b.op(op.opcode(), &[x, rotated(x, 1 << log)]));
    Some(b.op(op.opcode(), &[start, b.extractlane(0, all)]))
}
