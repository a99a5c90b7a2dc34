//! Integer division. Its checks are already made, so dividing by zero may give any value, but must end.

use lanelift_ir::IntCC::*;
use lanelift_ir::Opcode::*;
use lanelift_ir::target::Operation;
use lanelift_ir::types::{F32, I32};
use lanelift_ir::{Flags, InstData, Value};

use super::Expander;

pub fn expand(b: &Expander, data: &InstData) -> Option<Value> {
    if !data.opcode.is_division() {
        return None;
    }
    let (ty, x, y) = (data.ty, data.args[0], data.args[1]);
    let has = |opcode, ty| b.target.has(&Operation { flags: data.flags, ..Operation::new(opcode, ty) });
    let divide = |opcode, x, y| b.with(data.flags, || b.op(opcode, &[x, y]));
    let has_float_division = ty.is_vector() && ty.lane_bits() <= 32 && b.has(Fdiv, F32.with_lanes(ty.lanes()));
    // A few lanes are quicker through the scalar divider than through a step for each bit.
    let has_few_lanes = ty.is_vector() && b.target.part(ty).lanes().min(ty.lanes()) <= 4;
    if ty.bits() < 32 && !ty.is_vector() || has_few_lanes && !has_float_division && has(Udiv, ty.lane_type()) {
        return None;
    }
    Some(match data.opcode {
        Urem if has(Udiv, ty) => b.isub(x, b.imul(divide(Udiv, x, y), y)),
        Srem if has(Sdiv, ty) => b.isub(x, b.imul(divide(Sdiv, x, y), y)),
        Sdiv => b.negate_where(b.sign_fill(b.bxor(x, y)), divide(Udiv, b.iabs(x), b.iabs(y))),
        Srem => b.negate_where(b.sign_fill(x), divide(Urem, b.iabs(x), b.iabs(y))),
        _ => {
            let [quotient, remainder] = match ty.lane_bits() {
                32 if has_float_division => by_reciprocal(b, x, y),
                _ if has_float_division => by_float_quotient(b, x, y),
                _ if ty.is_vector() => bit_by_bit(b, x, y),
                _ => by_significant_bits(b, x, y),
            };
            if data.opcode == Udiv { quotient } else { remainder }
        }
    })
}

/// A quotient of 16-bit numbers is either whole or further from whole than an `f32` errs.
fn by_float_quotient(b: &Expander, x: Value, y: Value) -> [Value; 2] {
    let ty = b.ty(x);
    let (words, floats) = (I32.with_lanes(ty.lanes()), F32.with_lanes(ty.lanes()));
    let [dividend, divisor] = [x, y].map(|value| b.fcvt_from_sint(floats, b.uextend(words, value)));
    let exact = b.fdiv(dividend, divisor);
    let quotient = b.ireduce(ty, b.with(Flags::RELAXED, || b.fcvt_to_sint_sat(words, exact)));
    [quotient, b.isub(x, b.imul(quotient, y))]
}

/// After Rodeheffer, "Software Integer Division": a low estimate of 2^32 / y and one Newton step leave the quotient
/// at most two short.
fn by_reciprocal(b: &Expander, x: Value, y: Value) -> [Value; 2] {
    let ty = b.ty(x);
    let estimate = b.fdiv(4_294_966_784.0, b.fcvt_from_uint(F32.with_lanes(ty.lanes()), y));
    let estimate = b.with(Flags::RELAXED, || b.fcvt_to_uint_sat(ty, estimate));
    let inverse = b.iadd(estimate, b.umulhi(estimate, b.imul(b.ineg(y), estimate)));
    let quotient = b.umulhi(x, inverse);
    (0..2).fold([quotient, b.isub(x, b.imul(quotient, y))], |[quotient, remainder], _| {
        let is_short = b.bmask(ty, b.vicmp(Uge, remainder, y));
        [b.isub(quotient, is_short), b.isub(remainder, b.band(y, is_short))]
    })
}

/// The dividend's bits leave at the top of a register as the quotient's enter at the bottom.
fn bit_by_bit(b: &Expander, x: Value, y: Value) -> [Value; 2] {
    let ty = b.ty(x);
    b.repeat(ty.lane_bits(), [x, b.bits(ty, 0)], |[bits, remainder]| {
        let remainder = b.bor(b.iadd(remainder, remainder), b.ushr(bits, ty.lane_bits() - 1));
        let fits = b.bmask(ty, b.vicmp(Uge, remainder, y));
        [b.isub(b.iadd(bits, bits), fits), b.isub(remainder, b.band(y, fits))]
    })
}

/// One step for each bit that the quotient can have.
fn by_significant_bits(b: &Expander, x: Value, y: Value) -> [Value; 2] {
    let steps = b.smax(b.isub(b.uresize(I32, b.clz(y)), b.uresize(I32, b.clz(x))), 0);
    let start = [b.bits(b.ty(x), 0), x, b.ishl(y, steps), b.ishl(b.bits(b.ty(x), 1), steps), b.iadd(steps, 1)];
    let [quotient, remainder, ..] = b.do_while(start, |[quotient, remainder, divisor, bit, left]| {
        let fits = b.icmp(Uge, remainder, divisor);
        let quotient = b.select(fits, b.iadd(quotient, bit), quotient);
        let remainder = b.select(fits, b.isub(remainder, divisor), remainder);
        let left = b.with(Flags::COUNTS_DOWN, || b.iadd(left, -1));
        ([quotient, remainder, b.ushr(divisor, 1), b.ushr(bit, 1), left], left)
    });
    [quotient, remainder]
}
