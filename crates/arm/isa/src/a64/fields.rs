//! The operand fields of AArch64 instructions.

pub(super) use crate::field::*;
use core::fmt::{self, Write};

pub const D: Place = &[(0, 5)];
pub const N: Place = &[(5, 5)];
pub const A: Place = &[(10, 5)];
pub const M: Place = &[(16, 5)];

// Core registers. `BITS` is the width that prints, or 0 to follow the size operand.

fn print_core<const BITS: i32>(out: &mut dyn Write, register: i32, size: i32) -> fmt::Result {
    let is_wide = if BITS == 0 { size } else { BITS } == 64;
    match (register, if is_wide { "x" } else { "w" }) {
        (31, prefix) => write!(out, "{prefix}zr"),
        (32, _) => out.write_str(if is_wide { "sp" } else { "wsp" }),
        (_, prefix) => write!(out, "{prefix}{register}"),
    }
}

const CORE: Kind = Kind::Register { class: Class::Core, limit: None };

/// A general register.
pub const fn core<const BITS: i32>(place: Place) -> Field {
    Field::new(CORE, |r, _| (0..31).contains(&r).then_some(r as u32), print_core::<BITS>, place)
}

pub const fn core_or_zero<const BITS: i32>(place: Place) -> Field {
    Field::new(CORE, |r, _| (0..32).contains(&r).then_some(r as u32), print_core::<BITS>, place)
}

pub const fn core_or_sp<const BITS: i32>(place: Place) -> Field {
    Field::new(CORE, |r, _| matches!(r, 0..=30 | 32).then_some(r.min(31) as u32), print_core::<BITS>, place)
}

pub const RD: Field = core::<0>(D);
pub const RN: Field = core::<0>(N);
pub const RM: Field = core::<0>(M);
pub const RA: Field = core::<0>(A);
pub const ZD: Field = core_or_zero::<0>(D);
pub const ZN: Field = core_or_zero::<0>(N);
pub const ZM: Field = core_or_zero::<0>(M);
pub const ZA: Field = core_or_zero::<0>(A);
pub const WD: Field = core::<32>(D);
pub const WN: Field = core::<32>(N);
pub const WM: Field = core::<32>(M);
pub const XD: Field = core::<64>(D);
pub const XN: Field = core::<64>(N);
pub const XM: Field = core::<64>(M);
pub const BASE: Field = core_or_sp::<64>(N);

// Float and vector registers. `BITS` is the width of a lane: 0 follows the size operand, and 2 doubles it.

const VECTOR: Kind = Kind::Register { class: Class::Vector, limit: None };

const fn lane_bits<const BITS: i32>(size: i32) -> i32 {
    match BITS {
        0 => size,
        2 => 2 * size,
        _ => BITS,
    }
}

fn letter(bits: i32) -> char {
    ['b', 'h', 's', 'd', 'q'][bits.ilog2() as usize - 3]
}

fn print_vector<const BITS: i32, const TOTAL: i32>(out: &mut dyn Write, word: i32, size: i32) -> fmt::Result {
    let bits = lane_bits::<BITS>(size);
    write!(out, "v{}.{}{}", word / 4, TOTAL / bits, letter(bits))
}

pub const fn scalar<const BITS: i32>(place: Place) -> Field {
    Field::new(
        VECTOR,
        unsigned::<4>,
        |out, word, size| write!(out, "{}{}", letter(lane_bits::<BITS>(size)), word / 4),
        place,
    )
}

pub const fn whole<const BITS: i32>(place: Place) -> Field {
    Field::new(VECTOR, unsigned::<4>, print_vector::<BITS, 128>, place)
}

pub const fn low<const BITS: i32>(place: Place) -> Field {
    Field::new(VECTOR, unsigned::<4>, print_vector::<BITS, 64>, place)
}

pub const fn high<const BITS: i32>(place: Place) -> Field {
    Field::new(VECTOR, |word, _| unsigned::<4>(word - 2, 0), print_vector::<BITS, 128>, place)
}

fn print_element(out: &mut dyn Write, word: i32, size: i32) -> fmt::Result {
    write!(out, "v{}.{}", word / 4, letter(size))
}

/// A vector register whose lane index is the next operand.
pub const fn element(place: Place) -> Field {
    Field::new(VECTOR, unsigned::<4>, print_element, place)
}

pub const FD: Field = scalar::<0>(D);
pub const FN: Field = scalar::<0>(N);
pub const FM: Field = scalar::<0>(M);
pub const FA: Field = scalar::<0>(A);
pub const QD: Field = scalar::<128>(D);
pub const QA: Field = scalar::<128>(A);
pub const VD: Field = whole::<0>(D);
pub const VN: Field = whole::<0>(N);
pub const VM: Field = whole::<0>(M);
pub const BD: Field = whole::<8>(D);
pub const BN: Field = whole::<8>(N);
pub const BM: Field = whole::<8>(M);
pub const WIDE_D: Field = whole::<2>(D);
pub const WIDE_N: Field = whole::<2>(N);
pub const LOW_D: Field = low::<0>(D);
pub const LOW_N: Field = low::<0>(N);
pub const LOW_M: Field = low::<0>(M);
pub const HIGH_D: Field = high::<0>(D);
pub const HIGH_N: Field = high::<0>(N);
pub const HIGH_M: Field = high::<0>(M);
/// A register in both source fields, which makes `orr` a move.
pub const BN_AND_BM: Field = Field::new(
    VECTOR,
    |word, _| unsigned::<4>(word, 0).map(|v| v | v << 5),
    print_vector::<8, 128>,
    &[(5, 5), (16, 5)],
);
/// The register of a multiply by lane. With 16-bit lanes only the first sixteen will do.
pub const M_OF_LANE: Field =
    Field::new(Kind::Register { class: Class::Vector, limit: Some(16) }, unsigned::<4>, print_element, &[(16, 4)]);
/// A register and those after it.
const fn list<const COUNT: i32>() -> Field {
    let print: Print = |out, word, size| {
        (0..COUNT).try_for_each(|index| {
            out.write_str(if index == 0 { "" } else { ", " })?;
            print_vector::<0, 128>(out, (word + 4 * index) % 128, size)
        })
    };
    Field::new(VECTOR, unsigned::<4>, print, D)
}
pub const TWO_VECTORS: Field = list::<2>();
pub const THREE_VECTORS: Field = list::<3>();
pub const FOUR_VECTORS: Field = list::<4>();

// Sizes.

pub const SF: Field = size(either::<32, 64>, &[(31, 1)]);
pub const SF_AND_N: Field = size(|bits, _| either::<32, 64>(bits, 0).map(|bit| 3 * bit), &[(22, 1), (31, 1)]);
pub const SF_OF_REV: Field = size(|bits, _| either::<32, 64>(bits, 0).map(|bit| 3 * bit), &[(10, 1), (31, 1)]);
/// The size of a core register's access, which prints as the mnemonic's last letter.
pub const ACCESS: Field = Field::new(
    Kind::Size,
    log_bytes::<8, 64>,
    |out, bits, _| if bits < 32 { out.write_char(letter(bits)) } else { Ok(()) },
    &[(30, 2)],
);
pub const SIGNED_ACCESS: Field = Field::new(
    Kind::Size,
    log_bytes::<8, 32>,
    |out, bits, _| out.write_char(if bits == 32 { 'w' } else { letter(bits) }),
    &[(30, 2)],
);
pub const FLOAT_ACCESS: Field = size(log_bytes::<16, 64>, &[(30, 2)]);
pub const FLOAT_PAIR: Field = size(either::<32, 64>, &[(30, 1)]);
pub const LANE_ACCESS: Field =
    size(|bits, _| log_bytes::<8, 64>(bits, 0).map(|log| [0, 2, 4, 5][log as usize]), &[(10, 1), (14, 2)]);
pub const SIZE10: Field = size(log_bytes::<8, 64>, &[(10, 2)]);

pub const TO_64: Field = size(log_bytes::<8, 64>, &[(22, 2)]);
pub const TO_32: Field = size(log_bytes::<8, 32>, &[(22, 2)]);
pub const TO_16: Field = size(log_bytes::<8, 16>, &[(22, 2)]);
pub const FROM_16_TO_32: Field = size(log_bytes::<16, 32>, &[(22, 2)]);
pub const IMPLIED_TO_64: Field = size(implied::<8, 64>, &[]);
pub const IMPLIED_TO_32: Field = size(implied::<8, 32>, &[]);
pub const IMPLIED_16_OR_32: Field = size(implied::<16, 32>, &[]);
pub const BYTES16: Field = size(|bits, _| log_bytes::<8, 64>(bits, 0).map(|log| 1 << log), &[(16, 4)]);
pub const BYTES19: Field = size(|bits, _| log_bytes::<8, 32>(bits, 0).map(|log| 1 << log), &[(19, 3)]);
pub const SIZE_OF_UMOV: Field = size(|bits, _| log_bytes::<8, 64>(bits, 0).map(|log| log / 3), &[(30, 1)]);

/// The code for 16, 32 or 64 bits.
fn by_float<const HALF: u32, const SINGLE: u32, const DOUBLE: u32>(bits: i32, _: i32) -> Option<u32> {
    log_bytes::<16, 64>(bits, 0).map(|log| [HALF, SINGLE, DOUBLE][log as usize - 1])
}

pub const FLOAT: Field = size(by_float::<3, 0, 1>, &[(22, 2)]);
pub const FLOAT_AND_SF: Field = size(by_float::<3, 0, 5>, &[(22, 2), (31, 1)]);
pub const FLOATS3: Field = size(by_float::<0b1000, 0b0111, 0b1111>, &[(14, 2), (21, 2)]);
pub const FLOATS2: Field = size(by_float::<0b111, 0, 0b100>, &[(19, 2), (22, 1)]);
pub const FLOATS_BY_LANE: Field = size(by_float::<0, 2, 3>, &[(22, 2)]);
pub const FLOATS_ACROSS: Field = size(either::<16, 32>, &[(29, 1)]);

// Constants.

/// A run of ones, rotated within an element that repeats, as the 13 bits of a logical instruction.
pub fn encode_bitmask(value: u64, size: u32) -> Option<i32> {
    let value = if size == 32 { (value & 0xffff_ffff) * 0x1_0000_0001 } else { value };
    let element = [2, 4, 8, 16, 32, 64].into_iter().find(|&bits| value.rotate_left(bits) == value)?;
    let start = (value & !value.rotate_left(1)).trailing_zeros();
    let ones = value.rotate_right(start).trailing_ones();
    let is_one_run = (1..element).contains(&ones) && value.count_ones() == ones * 64 / element;
    is_one_run.then(|| {
        ((element / 64) << 12 | ((element - start) % element) << 6 | !(2 * element - 1) & 0x3f | (ones - 1)) as i32
    })
}

fn decode_bitmask(code: i32, size: i32) -> Option<u64> {
    let code = u32::try_from(code).ok().filter(|&code| code < 1 << 13)?;
    let element = 1 << (code >> 12 << 6 | !code & 0x3f).checked_ilog2()?;
    let run = u64::MAX >> (63 - (code & (element - 1)));
    let value = (0..64 / element).fold(0, |all, index| all | run << (index * element)).rotate_right(code >> 6 & 0x3f);
    Some(value & u64::MAX >> (64 - size))
}

pub const BITMASK: Field = Field::new(
    Kind::Number,
    |code, size| (encode_bitmask(decode_bitmask(code, size)?, size as u32) == Some(code)).then_some(code as u32),
    |out, code, size| write!(out, "{:#x}", decode_bitmask(code, size).ok_or(fmt::Error)?),
    &[(10, 13)],
);
pub const IMM12: Field = Field::new(
    Kind::Number,
    |value, _| match value {
        0..4096 => Some(value as u32),
        _ => unsigned::<4096>(value, 0).filter(|&pages| pages < 4096).map(|pages| pages | 1 << 12),
    },
    |out, value, _| if value < 4096 { write!(out, "{value}") } else { write!(out, "{}, lsl #12", value >> 12) },
    &[(10, 13)],
);
pub const IMM16: Field = pattern(unsigned::<1>, &[(5, 16)]);
pub const HALFWORD: Field =
    number(|shift, size| if shift < size { unsigned::<16>(shift, 0) } else { None }, &[(21, 2)]);
pub const SHIFT: Field = Field::new(
    Kind::Number,
    |shift, size| {
        (shift == 0 || (0..192).contains(&shift) && (1..size).contains(&(shift % 64))).then_some(shift as u32)
    },
    print_shift,
    &[(10, 6), (22, 2)],
);
pub const EXTEND_SHIFT: Field = number(|shift, _| (0..=4).contains(&shift).then_some(shift as u32), &[(10, 3)]);
/// The shift of an index: none, or by the size of the access.
pub const INDEX_SHIFT: Field = Field::new(
    Kind::Number,
    |shift, size| (shift == 0 || shift == size.ilog2() as i32 - 3).then_some(u32::from(shift != 0)),
    print_shift,
    &[(12, 1)],
);

/// The `imms` and `immr` of a bit-field move.
const IMMS_IMMR: Place = &[(10, 6), (16, 6)];

fn move_bits(top: i32, rotation: i32) -> u32 {
    (top | rotation << 6) as u32
}

pub const LEFT_AMOUNT: Field =
    number(|n, size| (1..size).contains(&n).then(|| move_bits(size - 1 - n, size - n)), IMMS_IMMR);
pub const RIGHT_AMOUNT: Field = number(|n, size| (1..size).contains(&n).then(|| move_bits(size - 1, n)), IMMS_IMMR);
pub const ROTATION: Field = number(|n, size| (0..size).contains(&n).then_some(n as u32), &[(10, 6)]);
pub const RN_AND_RM: Field =
    Field::new(CORE, |r, _| (0..31).contains(&r).then_some((r | r << 5) as u32), print_core::<0>, &[(5, 5), (16, 5)]);

/// A bit field as its lowest bit plus 64 times its width.
const fn bit_field(encode: Encode) -> Field {
    Field::new(Kind::Number, encode, |out, field, _| write!(out, "#{}, #{}", field % 64, field / 64), IMMS_IMMR)
}
pub const EXTRACTED: Field =
    bit_field(|f, size| (f >= 64 && f % 64 + f / 64 <= size).then(|| move_bits(f % 64 + f / 64 - 1, f % 64)));
pub const INSERTED: Field =
    bit_field(|f, size| (f >= 64 && f % 64 + f / 64 <= size).then(|| move_bits(f / 64 - 1, (size - f % 64) % size)));

/// `value` in units of the access, whose size is `BITS` or, with 0, the size operand.
fn in_units<const BITS: i32>(value: i32, size: i32) -> Option<i32> {
    let bytes = lane_bits::<BITS>(size) / 8;
    (value % bytes == 0).then_some(value / bytes)
}

pub const fn scaled<const BITS: i32>() -> Field {
    displacement(|value, size| unsigned::<1>(in_units::<BITS>(value, size)?, 0), &[(10, 12)])
}

pub const fn pair_offset<const BITS: i32>() -> Field {
    displacement(|value, size| signed::<1, 7>(in_units::<BITS>(value, size)?, 0), &[(15, 7)])
}

pub const UNSCALED: Field = displacement(signed::<1, 9>, &[(12, 9)]);
/// Post-increments that have no bits of their own, since they must equal the bytes transferred.
pub const LANE_STEP: Field = number(|step, size| (step == size / 8).then_some(0), &[]);
pub const fn list_step<const COUNT: i32>() -> Field {
    number(|step, _| (step == 16 * COUNT).then_some(0), &[])
}

const BYTE: Place = &[(5, 5), (16, 3)];
pub const FLOAT_CONSTANT: Field = Field::new(Kind::Number, small_float, print_float, &[(13, 8)]);
pub const LANE_FLOAT: Field = Field::new(Kind::Number, small_float, print_float, BYTE);
pub const LANE_CONSTANT: Field = Field::new(
    Kind::Number,
    lane_constant,
    |out, value, _| match value.trailing_zeros() / 8 * 8 {
        0 | 32 => write!(out, "{value:#x}"),
        shift => write!(out, "{:#x}, lsl #{shift}", value as u32 >> shift),
    },
    &[(5, 5), (16, 3), (12, 4)],
);
pub const LEFT: Field = number(left_shift, &[(16, 7)]);
pub const LEFT_NOT_ZERO: Field =
    number(|amount, size| if amount > 0 { left_shift(amount, size) } else { None }, &[(16, 7)]);
pub const RIGHT: Field = number(right_shift, &[(16, 7)]);

fn lane_offset(lane: i32, size: i32) -> Option<u32> {
    (0..128 / size).contains(&lane).then(|| (lane * size / 8) as u32)
}
pub const LANE: Field = number(|lane, size| lane_offset(lane, size).and(marked_lane(lane, size)), &[(16, 5)]);
pub const SOURCE_LANE: Field = number(lane_offset, &[(11, 4)]);
pub const LANE_IN_MEMORY: Field = number(lane_offset, &[(10, 3), (30, 1)]);
pub const LANE_TO_MULTIPLY: Field = number(|lane, size| Some(lane_offset(lane, size)? / 2), &[(20, 2), (11, 1)]);
pub const BYTE_POSITION: Field = number(unsigned::<1>, &[(11, 4)]);

const fn target(encode: Encode, place: Place) -> Field {
    Field::new(Kind::Target, encode, |out, distance, _| write!(out, "#{distance}"), place)
}

pub const TARGET19: Field = target(signed::<4, 19>, &[(5, 19)]);
pub const TARGET26: Field = target(signed::<4, 26>, &[(0, 26)]);
pub const TARGET21: Field = target(signed::<1, 21>, &[(29, 2), (5, 19)]);
