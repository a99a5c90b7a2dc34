//! Fixed-point arithmetic: products of fractions, shifts that round or saturate, and dot products.

use lanelift_ir::IntCC::*;
use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{InstData, Opcode, Value};

use super::Expander;
use super::integer::wider_product_type;

pub fn expand(b: &Expander, data: &InstData) -> Option<Value> {
    let &[x, y] = &data.args[..] else { return None };
    Some(match data.opcode {
        Sqmul | SqmulSat | SqmulRound | SqmulRoundSat => fraction_product(b, data.opcode, x, y),
        SshrRound => rounding_shift(b, x, y),
        SshlSat => {
            let (shifts, limit) = (Shifts::by(b, y), b.bxor(b.sign_fill(x), data.ty.sign_bit() - 1));
            let wrapped = shifts.apply(Ishl, x);
            b.choose(b.compare(Eq, shifts.apply(Sshr, wrapped), x), wrapped, limit)
        }
        Sdot2 | Sdot4 | Udot4 | Usdot4 => dot_product(b, data.opcode, x, y),
        _ => return None,
    })
}

/// Only the square of the most negative number overflows, and no other product gives that number.
fn fraction_product(b: &Expander, opcode: Opcode, x: Value, y: Value) -> Value {
    let (ty, rounds) = (b.ty(x), matches!(opcode, SqmulRound | SqmulRoundSat));
    let [wrapping, saturating] = if rounds { [SqmulRound, SqmulRoundSat] } else { [Sqmul, SqmulSat] };
    let (bits, least) = (ty.lane_bits(), ty.sign_bit());
    let may_overflow = b.fact(x).may_be_least(ty) && b.fact(y).may_be_least(ty);
    if opcode == saturating {
        let wrapped = b.op(wrapping, &[x, y]);
        return if may_overflow { b.choose(b.compare(Eq, wrapped, least), least - 1, wrapped) } else { wrapped };
    }
    if b.selects(saturating, ty) {
        let clamped = b.op(saturating, &[x, y]);
        return if may_overflow { b.choose(b.compare(Eq, b.smax(x, y), least), x, clamped) } else { clamped };
    }
    // Every target has a long multiply of scalar words.
    let wide = if ty == I32 { ty.with_lane_bits(64) } else { wider_product_type(b, ty) };
    if let Some(wide) = wide.filter(|_| !ty.is_vector() || !b.selects(Smulhi, ty)) {
        let product = b.imul(b.sextend(wide, x), b.sextend(wide, y));
        return b.ireduce(ty, b.ushr(if rounds { b.iadd(product, least >> 1) } else { product }, bits - 1));
    }
    let low = b.imul(x, y);
    let last = if rounds { b.ushr(b.iadd(b.ushr(low, bits - 2), 1), 1) } else { b.ushr(low, bits - 1) };
    b.iadd(b.ishl(b.smulhi(x, y), 1), last)
}

/// Shifts by the lanes of a value. Targets have more shifts by one amount than by one for each lane.
struct Shifts<'b, 'a, 'f> {
    b: &'b Expander<'a, 'f>,
    amounts: Value,
}

impl<'b, 'a, 'f> Shifts<'b, 'a, 'f> {
    fn by(b: &'b Expander<'a, 'f>, amounts: Value) -> Self {
        Shifts { b, amounts: b.def(amounts).filter(|data| data.opcode == Splat).map_or(amounts, |data| data.args[0]) }
    }

    fn apply(&self, opcode: Opcode, x: Value) -> Value {
        match opcode {
            _ if !self.b.ty(self.amounts).is_vector() => self.b.op(opcode, &[x, self.amounts]),
            Ishl => self.b.ishl_lanes(x, self.amounts),
            _ => self.b.sshr_lanes(x, self.amounts),
        }
    }
}

fn rounding_shift(b: &Expander, x: Value, amounts: Value) -> Value {
    let (ty, range, shifts) = (b.ty(x), b.fact(amounts), Shifts::by(b, amounts));
    let is_in_range = range.min >= 0 && range.max < ty.lane_bits().into();
    if is_in_range && b.fact(x).max <= (ty.sign_bit() - 1 - (1 << range.max >> 1)) as i64 {
        let half = b.ushr(shifts.apply(Ishl, b.bits(ty, 1)), 1);
        shifts.apply(Sshr, b.iadd(x, half))
    } else if is_in_range && range.min > 0 {
        let doubled = Shifts { b, amounts: b.iadd(shifts.amounts, -1) }.apply(Sshr, x);
        b.isub(doubled, b.sshr(doubled, 1))
    } else {
        b.iadd(shifts.apply(Sshr, x), b.band(shifts.apply(Sshr, b.iadd(x, x)), 1))
    }
}

fn dot_product(b: &Expander, opcode: Opcode, x: Value, y: Value) -> Value {
    let (ty, are_signed) = (b.ty(x), [matches!(opcode, Sdot2 | Sdot4), opcode != Udot4]);
    if b.target.is_legal(ty)
        && let Some(sums) = b.target.machine.small_dot(b, opcode, [x, y])
    {
        return sums;
    }
    if opcode == Usdot4 && b.selects(Sdot4, ty) {
        // Flipping its top bit makes a quarter signed and 128 too small, which a product with that bit takes back.
        let top_bits = b.bits(ty, 0x8080_8080);
        return b.isub(b.sdot4(b.bxor(x, top_bits), y), b.sdot4(y, top_bits));
    }
    // Piece number `index` of each lane, counted from the top.
    let piece = |whole: Value, bits: u32, index: u32, is_signed: bool| {
        let down = b.ty(whole).lane_bits() - bits;
        match is_signed {
            true => b.sshr(b.ishl(whole, index * bits), down),
            false => b.band(b.ushr(whole, down - index * bits), (1u64 << bits) - 1),
        }
    };
    if opcode != Sdot2
        && b.selects(Sdot2, ty)
        && let Some(halves) = ty.narrowed().filter(|_| ty.is_vector())
    {
        let bytes = |whole, index, is_signed| b.bitcast(ty, piece(b.bitcast(halves, whole), 8, index, is_signed));
        let [odd, even] = [0, 1].map(|index| b.sdot2(bytes(x, index, are_signed[0]), bytes(y, index, are_signed[1])));
        return b.iadd(odd, even);
    }
    let count = if opcode == Sdot2 { 2 } else { 4 };
    let bits = ty.lane_bits() / count;
    let product = |index| b.imul(piece(x, bits, index, are_signed[0]), piece(y, bits, index, are_signed[1]));
    (1..count).fold(product(0), |sum, index| b.iadd(sum, product(index)))
}
