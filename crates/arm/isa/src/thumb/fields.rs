//! The operand fields of Thumb-2 instructions, named as in Arm's manuals where those name them.

pub(super) use crate::field::*;
use core::fmt::{self, Write};

const SP: i32 = 13;

// Core registers. The allocator numbers r0, r2, r4 and r6 first and the other low registers next, so that a limit
// of 4 means an even register and one of 8 a low register.

fn print_core(out: &mut dyn Write, register: i32, _: i32) -> fmt::Result {
    match register {
        13 => out.write_str("sp"),
        14 => out.write_str("lr"),
        15 => out.write_str("pc"),
        _ => write!(out, "r{register}"),
    }
}

const fn core(limit: Option<u8>, encode: Encode, place: Place) -> Field {
    Field::new(Kind::Register { class: Class::Core, limit }, encode, print_core, place)
}

const fn general(place: Place) -> Field {
    core(None, |r, _| matches!(r, 0..=12 | 14).then_some(r as u32), place)
}

const fn general_or_sp(place: Place) -> Field {
    core(None, |r, _| matches!(r, 0..=14).then_some(r as u32), place)
}

fn high(register: i32, _: i32) -> Option<u32> {
    matches!(register, 8..=12 | 14).then_some(register as u32)
}

const fn low(place: Place) -> Field {
    core(Some(8), unsigned::<1>, place)
}

pub const RD: Field = general(&[(8, 4)]);
pub const RN: Field = general(&[(16, 4)]);
pub const RM: Field = general(&[(0, 4)]);
pub const RT: Field = general(&[(12, 4)]);
pub const RN_AND_RM: Field = core(None, |r, _| RM.bits(r, 0).map(|r| r | r << 4), &[(0, 4), (16, 4)]);
pub const BASE: Field = general_or_sp(&[(16, 4)]);
pub const LOW_BASE: Field = low(&[(16, 3)]);
pub const EVEN_RT: Field = core(Some(4), unsigned::<2>, &[(13, 3)]);
pub const ODD_HIGH: Field = core(Some(ONLY_R1), |r, _| (r == 1).then_some(0), &[]);
pub const EVEN_RN: Field = core(Some(4), unsigned::<2>, &[(17, 3)]);
pub const LOW0: Field = low(&[(0, 3)]);
pub const LOW3: Field = low(&[(3, 3)]);
pub const LOW6: Field = low(&[(6, 3)]);
pub const LOW8: Field = low(&[(8, 3)]);
pub const ANY0: Field = general(&[(0, 3), (7, 1)]);
pub const ANY3: Field = general(&[(3, 4)]);
pub const HIGH0: Field = core(None, high, &[(0, 3), (7, 1)]);
pub const HIGH3: Field = core(None, high, &[(3, 4)]);
pub const ANY0_OR_SP: Field = general_or_sp(&[(0, 3), (7, 1)]);
pub const ANY3_OR_SP: Field = general_or_sp(&[(3, 4)]);
pub const ONLY_SP: Field = core(None, |r, _| (r == SP).then_some(0), &[]);

// Float and vector registers. The allocator numbers them as D registers.

const fn vector(limit: Option<u8>, encode: Encode, print: Print, place: Place) -> Field {
    Field::new(Kind::Register { class: Class::Vector, limit }, encode, print, place)
}

fn encode_single(word: i32, _: i32) -> Option<u32> {
    (0..32).contains(&word).then_some((word >> 1 | (word & 1) << 4) as u32)
}

fn print_double(out: &mut dyn Write, word: i32, _: i32) -> fmt::Result {
    write!(out, "d{}", word / 2)
}

const fn single(place: Place) -> Field {
    vector(Some(16), encode_single, |out, word, _| write!(out, "s{word}"), place)
}

const fn double(place: Place) -> Field {
    vector(None, unsigned::<2>, print_double, place)
}

/// An S or a D register, as the size operand says.
const fn float(place: Place) -> Field {
    vector(
        Some(16),
        |word, size| if size == 64 { unsigned::<2>(word, 0) } else { encode_single(word, 0) },
        |out, word, size| if size == 64 { print_double(out, word, 0) } else { write!(out, "s{word}") },
        place,
    )
}

fn encode_quad(word: i32, _: i32) -> Option<u32> {
    Some(unsigned::<4>(word, 0)? * 2)
}

const fn quad(place: Place) -> Field {
    vector(None, encode_quad, |out, word, _| write!(out, "q{}", word / 4), place)
}

/// `COUNT` consecutive Q registers of Helium's eight.
const fn quad_list<const COUNT: i32>() -> Field {
    vector(
        None,
        |word, _| if word / 4 + COUNT <= 8 { encode_quad(word, 0) } else { None },
        |out, word, _| print_list(out, 'q', (0..COUNT).map(|i| word / 4 + i)),
        VD,
    )
}

/// `COUNT` D registers, `STEP` apart.
pub const fn double_list<const COUNT: i32, const STEP: i32>() -> Field {
    vector(
        None,
        |word, _| if word / 2 + (COUNT - 1) * STEP < 32 { unsigned::<2>(word, 0) } else { None },
        |out, word, _| print_list(out, 'd', (0..COUNT).map(|i| word / 2 + i * STEP)),
        VD,
    )
}

fn print_list(out: &mut dyn Write, prefix: char, registers: impl Iterator<Item = i32>) -> fmt::Result {
    registers.enumerate().try_for_each(|(i, r)| write!(out, "{}{prefix}{r}", if i == 0 { "" } else { ", " }))
}

const VD: Place = &[(12, 4), (22, 1)];
const VN: Place = &[(16, 4), (7, 1)];
const VM: Place = &[(0, 4), (5, 1)];

pub const SD: Field = single(VD);
pub const SN: Field = single(VN);
pub const SM: Field = single(VM);
pub const DD: Field = double(VD);
pub const DN: Field = double(VN);
pub const DM: Field = double(VM);
pub const FD: Field = float(VD);
pub const FN: Field = float(VN);
pub const FM: Field = float(VM);
pub const QD: Field = quad(VD);
pub const QN: Field = quad(VN);
pub const QM: Field = quad(VM);
/// A Q register in both source fields, which makes `vorr` a move.
pub const QN_AND_QM: Field = vector(
    None,
    |word, _| encode_quad(word, 0).map(|d| d | d << 5),
    |out, word, _| write!(out, "q{}", word / 4),
    &[(0, 4), (5, 1), (16, 4), (7, 1)],
);
pub const TWO_QUADS: Field = quad_list::<2>();
pub const FOUR_QUADS: Field = quad_list::<4>();
/// A Q register written as its two halves.
pub const QD_HALVES: Field = vector(None, encode_quad, print_halves, VD);
pub const QN_HALVES: Field = vector(None, encode_quad, print_halves, VN);
/// A Q register written as its halves, each loaded with one repeated lane.
pub const QD_ALL_LANES: Field =
    vector(None, encode_quad, |out, word, _| write!(out, "d{}[], d{}[]", word / 2, word / 2 + 1), VD);
/// The register of a multiply by lane, which must be one of d0 to d7 when the lanes are 16 bits wide.
pub const DM_OF_LANE: Field = vector(Some(8), unsigned::<2>, print_double, &[(0, 3)]);

fn print_halves(out: &mut dyn Write, word: i32, _: i32) -> fmt::Result {
    print_list(out, 'd', word / 2..word / 2 + 2)
}

/// Helium's predicate, which has no bits since there is only one.
pub const P0: Field = Field::new(Kind::Register { class: Class::Predicate, limit: None }, unsigned::<1>, decimal, &[]);

// Sizes.

pub const SIZE20: Field = size(log_bytes::<8, 32>, &[(20, 2)]);
pub const SIZE20_TO_64: Field = size(log_bytes::<8, 64>, &[(20, 2)]);
pub const SIZE20_FROM_16: Field = size(log_bytes::<16, 32>, &[(20, 2)]);
pub const SIZE20_TO_16: Field = size(log_bytes::<8, 16>, &[(20, 2)]);
pub const SIZE18: Field = size(log_bytes::<8, 32>, &[(18, 2)]);
pub const SIZE18_TO_16: Field = size(log_bytes::<8, 16>, &[(18, 2)]);
pub const SIZE18_FROM_16: Field = size(log_bytes::<16, 32>, &[(18, 2)]);
pub const SIZE7: Field = size(log_bytes::<8, 32>, &[(7, 2)]);
pub const SIZE7_FROM_16: Field = size(log_bytes::<16, 32>, &[(7, 2)]);
pub const SIZE6: Field = size(log_bytes::<8, 32>, &[(6, 2)]);
pub const SIZE10: Field = size(log_bytes::<8, 32>, &[(10, 2)]);
/// The lane size in bytes, which some widening moves and shifts have in place of a shift amount.
pub const SIZE_BYTES: Field = size(|bits, _| log_bytes::<8, 32>(bits, 0).map(|log| 1 << log), &[(19, 3)]);
pub const SIZE_BYTES_TO_16: Field = size(|bits, _| log_bytes::<8, 16>(bits, 0).map(|log| 1 << log), &[(19, 2)]);
pub const SIZE_OF_MOVE: Field = size(|bits, _| log_bytes::<8, 32>(bits, 0).map(|log| 2 - log), &[(5, 1), (22, 1)]);
pub const SIZE_OF_NARROW_MOVE: Field =
    size(|bits, _| log_bytes::<8, 16>(bits, 0).map(|log| 2 - log), &[(5, 1), (22, 1)]);
pub const SIZE_TO_16: Field = size(implied::<8, 16>, &[]);
pub const SIZE_16_OR_32: Field = size(implied::<16, 32>, &[]);
pub const SIZE_OF_LONG_DOT: Field = size(either::<16, 32>, &[(16, 1)]);
pub const SIZE_OF_DOT: Field =
    size(|bits, _| log_bytes::<8, 32>(bits, 0).map(|log| [1, 0, 2][log as usize]), &[(8, 1), (16, 1)]);
pub const SIZE_TO_32: Field = size(implied::<8, 32>, &[]);
pub const SIZE_TO_64: Field = size(implied::<8, 64>, &[]);
pub const FLOAT_SIZE: Field = size(log_bytes::<16, 64>, &[(8, 2)]);
pub const WIDE_FLOAT_SIZE: Field = size(log_bytes::<32, 64>, &[(8, 2)]);
pub const HALF20: Field = size(either::<32, 16>, &[(20, 1)]);
pub const HALF28: Field = size(either::<32, 16>, &[(28, 1)]);
pub const SINGLE20: Field = size(either::<16, 32>, &[(20, 1)]);
pub const SINGLE28: Field = size(either::<16, 32>, &[(28, 1)]);

// Constants.

/// The angle of a complex operation, in degrees.
pub const TURN: Field = number(unsigned::<90>, &[(23, 2)]);
pub const SPLIT_TURN: Field = number(unsigned::<90>, &[(0, 1), (12, 1)]);
pub const ODD_TURN: Field = number(either::<90, 270>, &[(24, 1)]);

/// A byte, repeated in one of three patterns or rotated.
fn encode_modified(value: i32, _: i32) -> Option<u32> {
    let value = value as u32;
    let (low, second) = (value & 0xff, value >> 8 & 0xff);
    let repeats = [(low, 1), (low, 0x0001_0001), (second, 0x0100_0100), (low, 0x0101_0101)];
    if let Some(mode) = repeats.iter().position(|&(byte, spread)| byte * spread == value) {
        return Some((mode as u32) << 8 | repeats[mode].0);
    }
    let rotation = value.leading_zeros() + 8;
    let byte = value.rotate_left(rotation);
    (byte <= 0xff).then_some(rotation << 7 | byte & 0x7f)
}

/// A multiple of `SCALE` as `BITS` bits of magnitude under a bit that means "add".
fn offset<const SCALE: i32, const BITS: u32>(value: i32, _: i32) -> Option<u32> {
    let magnitude = unsigned::<SCALE>(value.checked_abs()?, 0)?;
    (magnitude >> BITS == 0).then_some(magnitude | u32::from(value >= 0) << BITS)
}

const fn shift_amount(place: Place) -> Field {
    number(|amount, _| (1..32).contains(&amount).then_some(amount as u32), place)
}

const SPLIT_IMM12: Place = &[(0, 8), (12, 3), (26, 1)];
const SPLIT_IMM5: Place = &[(6, 2), (12, 3)];
const VECTOR_OFFSET: Place = &[(0, 7), (23, 1)];

pub const MODIFIED: Field = pattern(encode_modified, SPLIT_IMM12);
pub const IMM16: Field = number(unsigned::<1>, &[(0, 8), (12, 3), (26, 1), (16, 4)]);
pub const IMM12: Field = number(unsigned::<1>, SPLIT_IMM12);
pub const IMM8: Field = number(unsigned::<1>, &[(0, 8)]);
pub const IMM3: Field = number(unsigned::<1>, &[(6, 3)]);
pub const WORDS7: Field = number(unsigned::<4>, &[(0, 7)]);
pub const WORDS8: Field = number(unsigned::<4>, &[(0, 8)]);
pub const AMOUNT: Field = shift_amount(SPLIT_IMM5);
pub const SHORT_AMOUNT: Field = shift_amount(&[(6, 5)]);
pub const SHIFT: Field = Field::new(
    Kind::Number,
    |shift, _| {
        (shift == 0 || shift > 0 && (1..32).contains(&(shift % 64))).then(|| (shift / 64 * 32 + shift % 64) as u32)
    },
    print_shift,
    &[(6, 2), (12, 3), (4, 2)],
);
pub const INDEX_SHIFT: Field = Field::new(Kind::Number, unsigned::<1>, print_shift, &[(4, 2)]);
/// A bit field as its lowest bit plus 64 times its width.
const fn bit_field(encode: Encode) -> Field {
    let print: Print = |out, field, _| write!(out, "#{}, #{}", field % 64, field / 64);
    Field::new(Kind::Number, encode, print, &[(6, 2), (12, 3), (0, 5)])
}
pub const EXTRACTED: Field =
    bit_field(|f, _| (f >= 64 && f % 64 + f / 64 <= 32).then(|| (f % 64 + (f / 64 - 1) * 32) as u32));
pub const INSERTED: Field =
    bit_field(|f, _| (f >= 64 && f % 64 + f / 64 <= 32).then(|| (f % 64 + (f % 64 + f / 64 - 1) * 32) as u32));

pub const SIGNED_WIDTH: Field = number(|bits, _| (1..=32).contains(&bits).then(|| bits as u32 - 1), &[(0, 5)]);
pub const UNSIGNED_WIDTH: Field = number(unsigned::<1>, &[(0, 5)]);
pub const OFFSET12: Field = displacement(unsigned::<1>, &[(0, 12)]);
pub const BACK8: Field = number(|value, _| (-255..0).contains(&value).then(|| value.unsigned_abs()), &[(0, 8)]);
pub const STEP8: Field = number(offset::<1, 8>, &[(0, 8), (9, 1)]);
pub const BYTES5: Field = number(unsigned::<1>, &[(6, 5)]);
pub const HALVES5: Field = number(unsigned::<2>, &[(6, 5)]);
pub const WORDS5: Field = number(unsigned::<4>, &[(6, 5)]);
pub const WORD_OFFSET8: Field = displacement(offset::<4, 8>, &[(0, 8), (23, 1)]);
pub const FLOAT_OFFSET: Field = displacement(
    |value, size| if size == 16 { offset::<2, 8>(value, 0) } else { offset::<4, 8>(value, 0) },
    &[(0, 8), (23, 1)],
);
pub const BYTE_OFFSET7: Field = displacement(offset::<1, 7>, VECTOR_OFFSET);
pub const HALF_OFFSET7: Field = displacement(offset::<2, 7>, VECTOR_OFFSET);
pub const WORD_OFFSET7: Field = displacement(offset::<4, 7>, VECTOR_OFFSET);

pub const FLOAT_CONSTANT: Field = Field::new(Kind::Number, small_float, print_float, &[(0, 4), (16, 4)]);
pub const LANE_FLOAT: Field = Field::new(Kind::Number, small_float, print_float, &[(0, 4), (16, 3), (28, 1)]);
pub const LANE_CONSTANT: Field = pattern(lane_constant, &[(0, 4), (16, 3), (28, 1), (8, 4)]);
pub const LEFT: Field = number(left_shift, &[(16, 6), (7, 1)]);
pub const RIGHT: Field = number(right_shift, &[(16, 6), (7, 1)]);
/// The shift of a widening shift. By zero, it is a widening move.
pub const LEFT_NOT_ZERO: Field =
    number(|amount, size| if amount > 0 { left_shift(amount, size) } else { None }, &[(16, 6)]);

fn lane_offset(lane: i32, size: i32) -> Option<u32> {
    (0..16).contains(&lane).then(|| (lane * size / 8) as u32)
}
pub const LANE_OF_QUAD: Field = number(lane_offset, &[(5, 2), (21, 1), (16, 1)]);
pub const LANE_OF_DOUBLE: Field = number(lane_offset, &[(5, 2), (21, 1)]);
pub const LANE_IN_MEMORY: Field = number(lane_offset, &[(5, 3)]);
pub const LANE_TO_REPEAT: Field = number(marked_lane, &[(16, 4)]);
pub const LANE_TO_MULTIPLY: Field = number(|lane, size| Some(lane_offset(lane, size)? / 2), &[(3, 1), (5, 1)]);
pub const BYTE_POSITION: Field = number(unsigned::<1>, &[(8, 4)]);
pub const STAGE_OF_2: Field = number(unsigned::<1>, &[(5, 1)]);
pub const STAGE_OF_4: Field = number(unsigned::<1>, &[(5, 2)]);
pub const INDEX_STEP: Field = number(|step, _| log_bytes::<8, 64>(step.checked_mul(8)?, 0), &[(0, 1), (7, 1)]);

/// A set of core registers, one bit each.
const fn register_set(encode: Encode, place: Place) -> Field {
    let print: Print = |out, set, _| {
        (0..16).filter(|r| set >> r & 1 == 1).try_for_each(|r| {
            out.write_str(if set.trailing_zeros() == r as u32 { "" } else { ", " })?;
            print_core(out, r, 0)
        })
    };
    Field::new(Kind::Number, encode, print, place)
}
/// At least two of r0 to r12 and register `LAST`.
pub const fn saved<const LAST: u32>() -> Field {
    register_set(|set, _| (set & !(0x1fff | 1 << LAST) == 0 && set.count_ones() > 1).then_some(set as u32), &[(0, 16)])
}
/// Some of r0 to r7 and register `LAST`.
pub const fn saved_low<const LAST: u32>() -> Field {
    register_set(
        |set, _| (set & !(0xff | 1 << LAST) == 0 && set != 0).then_some((set & 0xff | set >> LAST << 8) as u32),
        &[(0, 9)],
    )
}
/// How many D registers are saved, from d8 up.
pub const SAVED_DOUBLES: Field = Field::new(
    Kind::Number,
    |count, _| (1..=8).contains(&count).then_some(count as u32),
    |out, count, _| print_list(out, 'd', 8..8 + count),
    &[(1, 7)],
);

// Conditions.

/// An IT block as its bits: the first condition above the mask.
pub const IT_BLOCK: Field = Field::new(
    Kind::Number,
    |block, _| ((0..0xe0).contains(&block) && block & 15 != 0).then_some(block as u32),
    |out, block, _| {
        for bit in (block.trailing_zeros() + 1..4).rev() {
            out.write_char(if (block >> bit ^ block >> 4) & 1 == 0 { 't' } else { 'e' })?;
        }
        write!(out, " {}", CONDITIONS[block as usize >> 4])
    },
    &[(0, 8)],
);
/// The number of instructions in a VPT block, all under the predicate itself.
pub const VPT_LENGTH: Field = Field::new(
    Kind::Number,
    |length, _| (1..=4).contains(&length).then(|| 16 >> length),
    |out, length, _| out.write_str(&"tttt"[..length as usize]),
    &[(13, 3), (22, 1)],
);

/// The condition of a vector compare as an ordinary condition code, printed after the letter of the lane type.
pub const fn vector_condition<const FLOAT: bool>(place: Place) -> Field {
    let encode: Encode = |code, _| {
        let index = [0, 1, 2, 8, 10, 11, 12, 13].iter().position(|&known| known == code)?;
        (!FLOAT || !matches!(code, 2 | 8)).then_some(index as u32)
    };
    let print: Print = |out, code, size| {
        let letter = match code {
            _ if FLOAT => 'f',
            0 | 1 => 'i',
            2 | 8 => 'u',
            _ => 's',
        };
        write!(out, "{letter}{size} {}", if code == 2 { "cs" } else { CONDITIONS[code as usize] })
    };
    Field::new(Kind::Number, encode, print, place)
}
const WITH_VECTOR: Place = &[(7, 1), (0, 1), (12, 1)];
const WITH_SCALAR: Place = &[(7, 1), (5, 1), (12, 1)];
pub const INT_TEST: Field = vector_condition::<false>(WITH_VECTOR);
pub const INT_TEST_R: Field = vector_condition::<false>(WITH_SCALAR);
pub const FLOAT_TEST: Field = vector_condition::<true>(WITH_VECTOR);
pub const FLOAT_TEST_R: Field = vector_condition::<true>(WITH_SCALAR);

// Branch targets. The hardware counts from four bytes after the start of the instruction.

const fn target(encode: Encode, place: Place) -> Field {
    Field::new(Kind::Target, encode, |out, distance, _| write!(out, "#{}", distance - 4), place)
}

fn relative<const BITS: u32>(distance: i32, _: i32) -> Option<u32> {
    signed::<2, BITS>(distance.checked_sub(4)?, 0)
}

pub const TARGET8: Field = target(relative::<8>, &[(0, 8)]);
pub const TARGET11: Field = target(relative::<11>, &[(0, 11)]);
pub const TARGET20: Field = target(relative::<20>, &[(0, 11), (16, 6), (13, 1), (11, 1), (26, 1)]);
/// The two bits under the sign are stored inverted when the distance is positive.
pub const TARGET24: Field = target(
    |distance, _| relative::<24>(distance, 0).map(|bits| if bits >> 23 == 0 { bits ^ 3 << 21 } else { bits }),
    &[(0, 11), (16, 10), (11, 1), (13, 1), (26, 1)],
);
pub const AHEAD6: Field = target(|distance, _| unsigned::<2>(distance.checked_sub(4)?, 0), &[(3, 5), (9, 1)]);
/// Counted from the word that holds the address four bytes on.
pub const AHEAD12: Field = target(|distance, _| unsigned::<1>(distance.checked_sub(4)?, 0), SPLIT_IMM12);
pub const LOOP_START: Field =
    target(|distance, _| Some(unsigned::<2>(distance.checked_neg()?, 0)? + 2), &[(11, 1), (1, 10)]);
