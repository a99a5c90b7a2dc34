//! Relaxed float operations on whole numbers, which must give exact results; and fast and approximate ones, arranged
//! so that rounding their result hides every error allowed.

use lanelift_ir::float::Format;
use lanelift_ir::types::{F16, F32, F64};
use lanelift_ir::*;

use super::Expressions;

/// A whole number, as a float or an integer, that relaxed operations computed.
pub fn whole_number(scope: &Expressions) -> Value {
    let (b, choices) = (scope.b, scope.choices);
    let lane = choices.pick(&[F16, F32, F32, F32, F64]);
    let ty = lane.with_lanes(scope.any_type().lanes().min(scope.palette.widest / lane.bytes().max(4)));
    if choices.one_in(5) {
        return converted(scope, ty);
    }
    let whole = match choices.below(8) {
        0 | 1 => b.nearest(function(scope, ty)),
        2 if lane != F64 => return rounded_in_integers(b, arithmetic(scope, ty, Flags::RELAXED | Flags::FAST, 3).0),
        _ => arithmetic(scope, ty, Flags::RELAXED, 4).0,
    };
    let whole = match choices.below(8) {
        0 if ty.is_vector() => {
            let (op, start) = (choices.pick(&[ReduceOp::Fmin, ReduceOp::Fmax]), small(scope, ty.lane_type(), 7));
            relaxed(b, || b.reduce(op, start, whole))
        }
        1 if ty.is_vector() && lane != F16 => {
            let (terms, mask) = (small(scope, ty, 7), scope.value(ty.as_mask()));
            relaxed(b, || b.masked_reduce(ReduceOp::Fadd, 1.0, terms, mask))
        }
        _ => whole,
    };
    // Adding zero settles its sign.
    let whole = b.fadd(whole, 0.0);
    match choices.below(4) {
        0 => whole,
        1 => relaxed(b, || b.fcvt_to_uint_sat(b.ty(whole).as_int(), b.fabs(whole))),
        _ => relaxed(b, || b.fcvt_to_sint_sat(b.ty(whole).as_int(), whole)),
    }
}

fn relaxed(b: &Builder, build: impl FnOnce() -> Value) -> Value {
    b.with(Flags::RELAXED, build)
}

/// Bits that tell which whole number is nearest. Rounding it as a float would make the arithmetic before it exact.
fn rounded_in_integers(b: &Builder, near: Value) -> Value {
    let shifted = b.fadd(b.fresize(b.ty(near).with_lane(Lane::F32), near), 12288.0);
    b.band(b.iadd(b.int_bits(shifted), 0x200), !0x3ff)
}

/// A conversion, or one there and back, of a number that both types hold. Being relaxed does not allow it any error.
fn converted(scope: &Expressions, ty: Type) -> Value {
    let (b, choices) = (scope.b, scope.choices);
    let ints = ty.with_lane(choices.pick(&[Lane::I8, Lane::I16, Lane::I32, ty.as_int().lane(), Lane::I64]));
    let ints = if ints.bytes() <= scope.palette.widest { ints } else { ty.as_int() };
    let (is_signed, bits) = (choices.one_in(2), ints.lane_bits());
    let width = if ty.lane_bits() == 16 { bits.min(16) } else { bits };
    let digits = width.min(Format::of(ty).fraction_bits + 1);
    let high = b.band(scope.value(ints), ints.lane_ones() << (bits - digits) & ints.lane_ones());
    let shift = bits - width + choices.pick(&[0, choices.below(width - digits + 1)]);
    let whole = if is_signed { b.sshr(high, shift) } else { b.ushr(high, shift) };
    let float = relaxed(b, || if is_signed { b.fcvt_from_sint(ty, whole) } else { b.fcvt_from_uint(ty, whole) });
    match choices.one_in(2) {
        true => float,
        false => {
            relaxed(b, || if is_signed { b.fcvt_to_sint_sat(ints, float) } else { b.fcvt_to_uint_sat(ints, float) })
        }
    }
}

/// Exact whole numbers from 0 to `most`, which is one less than a power of two.
fn small(scope: &Expressions, ty: Type, most: u32) -> Value {
    let (b, choices) = (scope.b, scope.choices);
    match choices.below(6) {
        0 => b.operand(ty, f64::from(choices.below(most + 1))),
        1 if ty.is_vector() => b.splat(ty, small(scope, ty.lane_type(), most)),
        _ => {
            let (opcode, whole) =
                (choices.pick(&[Opcode::FcvtFromSint, Opcode::FcvtFromUint]), scope.value(ty.as_int()));
            relaxed(b, || b.convert(opcode, ty, b.band(whole, most)))
        }
    }
}

/// A whole number, or with fast `flags` a value near one, and a bound on its size.
fn arithmetic(scope: &Expressions, ty: Type, flags: Flags, depth: u32) -> (Value, u32) {
    use Opcode::*;
    let (b, choices) = (scope.b, scope.choices);
    let is_fast = flags.has(Flags::FAST);
    // Exact results may fill the significand. The errors of fast ones must stay under a half.
    let (max_magnitude, largest_leaf) = match (ty.lane_bits(), is_fast) {
        (16, true) => (24, 3),
        (_, true) => (4000, 3),
        (16, false) => (2048, 31),
        (_, false) => (1 << 24, 4095),
    };
    let Some(depth) = depth.checked_sub(1 + choices.below(2)) else {
        let most = choices.pick(&[3, largest_leaf]);
        return (small(scope, ty, most), most);
    };
    let [(x, x_most), (y, y_most)] = [(); 2].map(|()| arithmetic(scope, ty, flags, depth));
    let exact = small(scope, ty, 3);
    let other = ty.with_lane_bits(choices.pick(&[ty.lane_bits() / 2, ty.lane_bits() * 2]));
    let other = other.filter(|other| other.bytes() <= scope.palette.widest && x_most <= 24);
    let (cond, limit) = (choices.pick(FloatCC::ALL), small(scope, ty, 3));
    let mut most = x_most.max(y_most).max(4);
    let value = b.with(flags, || match (choices.below(14), other) {
        (0..=2, _) if x_most + y_most <= max_magnitude => {
            most = x_most + y_most;
            b.op(choices.pick(&[Fadd, Fsub]), &[x, y])
        }
        (3..=6, _) if x_most.saturating_mul(y_most) <= max_magnitude - 3 => {
            most = x_most * y_most + 3;
            match choices.below(5) {
                0 => b.fmul(x, y),
                1 => b.fma(x, y, exact),
                2 => b.fma(b.fneg(x), y, choices.pick(&[exact, b.fneg(exact)])),
                3 => b.fsub(b.fmul(x, y), exact),
                _ => b.op(choices.pick(&[Fadd, Fsub]), &[exact, b.fmul(x, y)]),
            }
        }
        (7, _) => b.op(choices.pick(&[Fneg, Fabs]), &[x]),
        (8, _) if is_fast => b.choose(b.fcompare(cond, exact, limit), x, y),
        (8, _) => b.choose(b.fcompare(cond, x, choices.pick(&[y, limit])), x, y),
        (9, _) => b.op(choices.pick(&[Floor, Ceil, Trunc, Nearest]), &[b.fsub(exact, choices.pick(&[0.25, 0.75]))]),
        (10, Some(other)) => b.fresize(ty, b.fresize(other, x)),
        (11, _) if !is_fast && x_most.saturating_mul(y_most + 1) <= max_magnitude => {
            let divisor = b.fadd(b.fabs(y), 1.0);
            // The divisor may fold to a constant, and the quotient must then be exact only if it is rounded down.
            b.floor(b.fdiv(b.fmul(x, divisor), divisor))
        }
        (11, _) => b.fdiv(b.fmul(exact, b.fadd(limit, 1.0)), b.fadd(limit, 1.0)),
        _ => b.op(choices.pick(&[Fmin, Fmax, FminNum, FmaxNum]), &[x, y]),
    });
    (value, most)
}

/// A function of 1 or 2, scaled so that no result is near a half.
fn function(scope: &Expressions, ty: Type) -> Value {
    use Opcode::*;
    let (b, choices) = (scope.b, scope.choices);
    let x = b.fadd(small(scope, ty, 1), 1.0);
    let y = choices.pick(&[b.operand(ty, 2.0), b.fadd(small(scope, ty, 1), 2.0)]);
    let (power, flags) = (b.band(scope.value(types::I32), 3), choices.pick(&[Flags::NONE, Flags::RELAXED]));
    b.with(flags, || match choices.pick(&[Exp, Exp2, Log, Log2, Log10, Sin, Cos, Sqrt, Pow, Powi, Fdiv]) {
        Pow => b.pow(x, y),
        Powi => b.powi(x, power),
        Fdiv => b.fmul(b.fdiv(1.0, b.sqrt(x)), 3.0),
        opcode => b.fmul(b.op(opcode, &[x]), 2.0),
    })
}
