//! Operations that x86-64 lacks, rewritten as IR so that the optimiser can fold and hoist their constants.

use lanelift_ir::types::{I8, I16, I32};
use lanelift_ir::{Builder, InstData, Opcode, Type, Value};
use lanelift_opt::facts::Fact;

use crate::native::*;

const TOP_BITS: u64 = 0x8080_8080;

/// The replacement for an operation whose action is `Custom`.
pub fn custom(b: &Builder, data: &InstData) -> Option<Value> {
    let (ty, x) = (data.ty, data.args[0]);
    Some(match data.opcode {
        Opcode::Ishl | Opcode::Ushr => shift_bytes(b, data.opcode, x, data.args[1]),
        Opcode::Sshr => shift_signed(b, x, |x| b.ushr(x, data.args[1])),
        Opcode::SshrLanes => shift_signed(b, x, |x| b.ushr_lanes(x, data.args[1])),
        Opcode::Popcnt => count_byte_ones(b, x),
        Opcode::Permute if ty.lane_bits() == 8 => permute_as_words(b, x, data.args[1]),
        Opcode::Permute => permute_as_narrower(b, x, data.args[1]),
        Opcode::Reduce => reduce_by_halves(b, data.imm.reduce_op().opcode(), x, data.args[1]),
        Opcode::ZipLow => permute_two(b, ty, &data.args, |lane| lane / 2 + lane % 2 * ty.lanes()),
        Opcode::ZipHigh => permute_two(b, ty, &data.args, |lane| (ty.lanes() + lane) / 2 + lane % 2 * ty.lanes()),
        Opcode::UnzipEven => permute_two(b, ty, &data.args, |lane| 2 * lane),
        Opcode::UnzipOdd => permute_two(b, ty, &data.args, |lane| 2 * lane + 1),
        Opcode::Narrow => permute_two(b, ty.narrowed()?, &data.args, |lane| 2 * lane),
        Opcode::Sdot4 | Opcode::Udot4 => dot_bytes(b, data.opcode == Opcode::Sdot4, x, data.args[1]),
        Opcode::Usdot4 => b.value(native(ADD_BYTE_PRODUCTS, ty, &[b.bits(ty, 0), x, data.args[1]])),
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
    let table = b.lanes(b.ty(x), |byte| (byte % 16).count_ones().into());
    let look_up = |nibbles| b.value(native(PICK_BYTES, b.ty(x), &[table, nibbles]));
    b.iadd(look_up(b.band(x, 15)), look_up(b.ushr(x, 4)))
}

/// Only the steps down to 128 bits cross within the register, which is slow.
fn reduce_by_halves(b: &Builder, opcode: Opcode, start: Value, x: Value) -> Value {
    let ty = b.ty(x);
    let halve =
        |x, step: u32| b.op(opcode, &[x, b.value(native_with(SHIFT_DOWN, (ty.bytes() >> step) as i32, ty, &[x]))]);
    b.op(opcode, &[start, b.extractlane(0, (1..=ty.lanes().ilog2()).fold(x, halve))])
}

fn permute_two(b: &Builder, ty: Type, sources: &[Value], index: impl Fn(u32) -> u32) -> Value {
    let indices = b.lanes(ty.as_int(), |lane| index(lane).into());
    b.value(native(PERMUTE_TWO, ty, &[sources[0], sources[1], indices]))
}

/// Whether bytes lack their top bit, and so are the same signed or unsigned.
fn is_small(b: &Builder, bytes: Value) -> bool {
    b.read(|func| Fact::of(func, bytes).bits) & TOP_BITS == 0
}

/// `vpmaddubsw` takes unsigned bytes and signed ones. It does not saturate if the unsigned ones lack their top bit.
pub fn small_dot(b: &Builder, opcode: Opcode, [x, y]: [Value; 2]) -> Option<Value> {
    let (ty, is_small) = (b.ty(x), |bytes| is_small(b, bytes));
    let factors = match opcode {
        _ if !ty.is_vector() || ty.lane_type() != I32 => return None,
        Opcode::Sdot4 | Opcode::Usdot4 if is_small(x) => [x, y],
        Opcode::Sdot4 if is_small(y) => [y, x],
        Opcode::Udot4 if is_small(x) && is_small(y) => [x, y],
        _ => return None,
    };
    Some(b.sdot2(b.value(native(MULTIPLY_ADD_BYTES, ty, &factors)), 0x1_0001))
}

/// VNNI multiplies unsigned bytes by signed ones. Flipping a factor's top bit makes it the other kind and 128 too far
/// out, which a product with that bit alone takes back.
fn dot_bytes(b: &Builder, is_signed: bool, x: Value, y: Value) -> Value {
    let (ty, [x, y]) = (b.ty(x), if is_small(b, x) { [y, x] } else { [x, y] });
    let dot = |y| {
        let [unsigned, signed] = if is_signed { [y, x] } else { [x, y] };
        b.value(native(ADD_BYTE_PRODUCTS, ty, &[b.bits(ty, 0), unsigned, signed]))
    };
    if is_small(b, y) {
        return dot(y);
    }
    b.isub(dot(b.bxor(y, TOP_BITS)), dot(b.bits(ty, TOP_BITS)))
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
