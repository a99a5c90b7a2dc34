//! Logic, shifts and bit counts.

use lanelift_ir::Opcode::*;
use lanelift_ir::types::I32;
use lanelift_ir::{InstData, Opcode, Value};

use super::Expander;

pub fn expand(b: &Expander, data: &InstData) -> Option<Value> {
    let (ty, x) = (data.ty, *data.args.first()?);
    let y = *data.args.get(1).unwrap_or(&x);
    let bits = ty.lane_bits();
    Some(match data.opcode {
        Band | Bor | Bxor | Bnot | Bitselect if ty.is_float() => b.reinterpreted(data, ty.as_int()),
        Bnot => b.bxor(x, -1),
        Bitselect => b.bxor(b.band(b.bxor(y, data.args[2]), x), data.args[2]),
        Rotl if b.selects(Rotr, ty) => b.rotr(x, b.ineg(y)),
        Rotr if b.selects(Rotl, ty) => b.rotl(x, b.ineg(y)),
        Rotl => b.bor(b.ishl(x, y), b.ushr(x, b.ineg(y))),
        Rotr => b.bor(b.ushr(x, y), b.ishl(x, b.ineg(y))),
        Ishl | Ushr | Sshr if ty.is_vector() => shift_all_lanes(b, data.opcode, x, y)?,
        IshlLanes => shift_bit_by_bit(b, Ishl, x, y)?,
        UshrLanes => shift_bit_by_bit(b, Ushr, x, y)?,
        SshrLanes => shift_bit_by_bit(b, Sshr, x, y)?,
        Bswap if bits == 8 => x,
        Clz | Ctz | Popcnt | Bitrev | Bswap if ty.bits() < 32 && !ty.is_vector() => return None,
        Cls => b.isub(b.clz(b.bxor(x, b.sign_fill(x))), 1),
        Clz => b.popcnt(b.bnot(powers_below(bits).fold(x, |x, step| b.bor(x, b.ushr(x, step))))),
        Ctz if b.selects(Bitrev, ty) && b.selects(Clz, ty) => b.clz(b.bitrev(x)),
        Ctz => {
            let below_lowest = b.band(b.bnot(x), b.isub(x, 1));
            if b.selects(Clz, ty) { b.isub(bits, b.clz(below_lowest)) } else { b.popcnt(below_lowest) }
        }
        Popcnt => count_ones(b, x),
        Bitrev => b.bswap(powers_below(8).fold(x, |x, width| swap_fields(b, x, width))),
        Bswap => powers_below(bits).skip(3).fold(x, |x, width| swap_fields(b, x, width)),
        _ => return None,
    })
}

fn powers_below(limit: u32) -> impl Iterator<Item = u32> {
    (0..limit.ilog2()).map(|log| 1 << log)
}

/// Every second field of `width` bits, from the lowest on.
fn even_fields(width: u32) -> u64 {
    u64::MAX / ((1 << width) + 1)
}

fn swap_fields(b: &Expander, x: Value, width: u32) -> Value {
    b.bor(b.ishl(b.band(x, even_fields(width)), width), b.band(b.ushr(x, width), even_fields(width)))
}

fn count_ones(b: &Expander, x: Value) -> Value {
    let ty = b.ty(x);
    let bytes = lanelift_ir::types::I8.with_lanes(ty.bytes());
    let halves = ty.narrowed().filter(|&halves| ty.is_vector() && halves != bytes && !b.has(Popcnt, bytes));
    if let Some(halves) = halves.filter(|&halves| b.has(Popcnt, halves)) {
        let counts = b.bitcast(ty, b.popcnt(b.bitcast(halves, x)));
        return b.band(b.iadd(counts, b.ushr(counts, halves.lane_bits())), 0x7f);
    }
    let in_bytes = if ty.is_vector() && ty != bytes && b.has(Popcnt, bytes) {
        b.bitcast(ty, b.popcnt(b.bitcast(bytes, x)))
    } else {
        let pairs = b.isub(x, b.band(b.ushr(x, 1), even_fields(1)));
        let nibbles = b.iadd(b.band(pairs, even_fields(2)), b.band(b.ushr(pairs, 2), even_fields(2)));
        b.band(b.iadd(nibbles, b.ushr(nibbles, 4)), even_fields(4))
    };
    if ty.lane_bits() == 32 && (!ty.is_vector() || b.target.traits.vector_multiply_cost <= 2) {
        return b.ushr(b.imul(in_bytes, 0x0101_0101), 24);
    }
    b.band(powers_below(ty.lane_bits()).skip(3).fold(in_bytes, |x, step| b.iadd(x, b.ushr(x, step))), 0x7f)
}

fn shift_all_lanes(b: &Expander, opcode: Opcode, x: Value, amount: Value) -> Option<Value> {
    let ty = b.ty(x);
    let by_lanes = match opcode {
        Ishl => IshlLanes,
        Ushr => UshrLanes,
        _ => SshrLanes,
    };
    let shifted_constant = |opcode, bits| b.splat(ty, b.op(opcode, &[b.bits(ty.lane_type(), bits), amount]));
    let wider = ty.widened().filter(|&wider| wider.is_vector() && (wider.lane_bits() <= 32 || b.selects(Ishl, wider)));
    if b.selects(by_lanes, ty) {
        Some(b.op(by_lanes, &[x, b.splat(ty, b.uresize(ty.lane_type(), amount))]))
    } else if opcode == Sshr && (wider.is_some() || b.selects(Ushr, ty)) {
        // Flipping the shifted sign bit and subtracting it copies it upwards.
        let sign = shifted_constant(Ushr, ty.sign_bit());
        Some(b.isub(b.bxor(b.ushr(x, amount), sign), sign))
    } else {
        // Shift pairs of lanes, then clear the bits that came from the neighbour.
        let pairs = b.op(opcode, &[b.bitcast(wider?, x), b.band(b.uresize(I32, amount), ty.lane_bits() - 1)]);
        Some(b.band(b.bitcast(ty, pairs), shifted_constant(opcode, u64::MAX)))
    }
}

/// One conditional shift for each bit of the amounts.
fn shift_bit_by_bit(b: &Expander, opcode: Opcode, x: Value, amounts: Value) -> Option<Value> {
    let ty = b.ty(x);
    let step =
        |x, step: u32| b.choose(b.is_zero(b.band(amounts, step)), x, b.op(opcode, &[x, b.bits(I32, step.into())]));
    (b.target.part(ty).lanes() > 4).then(|| powers_below(ty.lane_bits()).fold(x, step))
}
