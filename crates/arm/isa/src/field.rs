//! One operand of an instruction: where its bits go, how it prints, and what the instruction does with it.

use core::fmt::{self, Write};

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The general-purpose registers.
    Core,
    /// The registers that floats and vectors share.
    Vector,
    /// Helium's `p0`.
    Predicate,
}

/// What sort of value an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The width of a lane or scalar in bits. It comes first, and the other operands may depend on it.
    Size,
    /// A constant.
    Number,
    /// Bytes added to the address in the operand before.
    Offset,
    /// A distance in bytes from the start of the instruction.
    Target,
    /// A register.
    Register {
        /// Its file.
        class: Class,
        /// The field reaches only the registers that the allocator numbers below this.
        limit: Option<u8>,
    },
}

/// The limit of a Thumb field that needs an odd register. A limit cannot leave out the even ones, so it means `r1`, the
/// only odd register below it.
pub const ONLY_R1: u8 = 5;

/// What an instruction does with a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reads it.
    Read,
    /// Writes it, after reading every input.
    Write,
    /// Writes it while inputs are still to be read, so it must differ from them.
    WriteEarly,
    /// Reads it and writes it.
    Update,
}

/// Turns an operand, given the instruction's size operand, into bits. `None` if it has no encoding.
pub(crate) type Encode = fn(i32, i32) -> Option<u32>;
/// Writes an operand as assembly, given the instruction's size operand.
pub(crate) type Print = fn(&mut dyn Write, i32, i32) -> fmt::Result;
/// Runs of instruction bits as (lowest bit, width), which take the encoded operand from its low end up.
pub(crate) type Place = &'static [(u8, u8)];

/// One operand of one encoding.
#[derive(Clone, Copy)]
pub struct Field {
    /// What sort of value it is.
    pub kind: Kind,
    /// How a register is used.
    pub role: Role,
    /// The operand has no bits of its own and must equal this earlier one.
    pub same_as: Option<u8>,
    encode: Encode,
    pub(crate) print: Print,
    place: Place,
}

impl Field {
    pub(crate) const fn new(kind: Kind, encode: Encode, print: Print, place: Place) -> Self {
        let print = if crate::HAS_TEXT { print } else { decimal };
        Self { kind, role: Role::Read, same_as: None, encode, print, place }
    }

    /// The instruction bits that stand for `value`, or `None` if the field cannot hold it.
    pub fn bits(&self, value: i32, size: i32) -> Option<u32> {
        let mut rest = (self.encode)(value, size)?;
        let mut bits = 0;
        for &(lowest, width) in self.place {
            bits |= (rest & ((1 << width) - 1)) << lowest;
            rest >>= width;
        }
        (rest == 0).then_some(bits)
    }
}

/// A register that the instruction writes.
pub(crate) const fn out(field: Field) -> Field {
    Field { role: Role::Write, ..field }
}

/// A register that the instruction writes, and that must differ from its inputs.
pub(crate) const fn early(field: Field) -> Field {
    Field { role: Role::WriteEarly, ..field }
}

/// A register that the instruction reads and writes.
pub(crate) const fn inout(field: Field) -> Field {
    Field { role: Role::Update, ..field }
}

/// An operand that a two-address encoding takes to be the same as operand `index`.
pub(crate) const fn same(index: u8) -> Field {
    Field { same_as: Some(index), ..number(|_, _| Some(0), &[]) }
}

/// A constant that prints in decimal.
pub(crate) const fn number(encode: Encode, place: Place) -> Field {
    Field::new(Kind::Number, encode, decimal, place)
}

/// Bytes added to a base register.
pub(crate) const fn displacement(encode: Encode, place: Place) -> Field {
    Field::new(Kind::Offset, encode, decimal, place)
}

/// The offset of an access that has none.
pub(crate) const NO_OFFSET: Field = displacement(unsigned::<1>, &[]);

/// A constant that prints as 32 bits in hexadecimal.
pub(crate) const fn pattern(encode: Encode, place: Place) -> Field {
    Field::new(Kind::Number, encode, |out, value, _| write!(out, "{value:#x}"), place)
}

/// The size operand.
pub(crate) const fn size(encode: Encode, place: Place) -> Field {
    Field::new(Kind::Size, encode, decimal, place)
}

/// A constant that this encoding can only take to be zero.
pub(crate) const ZERO: Field = number(unsigned::<1>, &[]);

pub(crate) fn decimal(out: &mut dyn Write, value: i32, _: i32) -> fmt::Result {
    write!(out, "{value}")
}

/// A multiple of `SCALE` that is not negative.
pub(crate) fn unsigned<const SCALE: i32>(value: i32, _: i32) -> Option<u32> {
    (value >= 0 && value % SCALE == 0).then_some((value / SCALE) as u32)
}

/// A multiple of `SCALE` as `BITS` bits of two's complement.
pub(crate) fn signed<const SCALE: i32, const BITS: u32>(value: i32, _: i32) -> Option<u32> {
    let scaled = value / SCALE;
    (value % SCALE == 0 && matches!(scaled >> (BITS - 1), -1 | 0)).then_some(scaled as u32 & ((1 << BITS) - 1))
}

/// A size from `MIN` to `MAX` bits, as the logarithm of its bytes.
pub(crate) fn log_bytes<const MIN: i32, const MAX: i32>(bits: i32, _: i32) -> Option<u32> {
    ((MIN..=MAX).contains(&bits) && bits.count_ones() == 1).then(|| bits.ilog2() - 3)
}

/// A size from `MIN` to `MAX` bits that only shows in the encoding of another operand.
pub(crate) fn implied<const MIN: i32, const MAX: i32>(bits: i32, _: i32) -> Option<u32> {
    log_bytes::<MIN, MAX>(bits, 0).map(|_| 0)
}

/// One of two values, as one bit.
pub(crate) fn either<const CLEAR: i32, const SET: i32>(value: i32, _: i32) -> Option<u32> {
    (value == CLEAR || value == SET).then_some(u32::from(value == SET))
}

/// A lane's left shift. The leading one gives the lane size.
pub(crate) fn left_shift(amount: i32, size: i32) -> Option<u32> {
    (0..size).contains(&amount).then(|| (size + amount) as u32)
}

/// A lane's right shift. The leading one gives the lane size.
pub(crate) fn right_shift(amount: i32, size: i32) -> Option<u32> {
    (1..=size).contains(&amount).then(|| (2 * size - amount) as u32)
}

/// A lane index, above a set bit whose position gives the lane size.
pub(crate) fn marked_lane(lane: i32, size: i32) -> Option<u32> {
    (0..16).contains(&lane).then(|| ((2 * lane + 1) * size / 8) as u32)
}

/// A lane value that one byte determines: that byte, and above it the `cmode` that says where it goes.
pub(crate) fn lane_constant(value: i32, size: i32) -> Option<u32> {
    let value = value as u32;
    let first_mode = match size {
        8 => 0b1110,
        16 => 0b1000,
        _ => 0b0000,
    };
    let byte = (0..size as u32 / 8).find(|byte| value & !(0xff << (8 * byte)) == 0)?;
    Some(value >> (8 * byte) | (first_mode + 2 * byte) << 8)
}

/// The bits of an `f32` with a three-bit exponent and a four-bit fraction, as eight bits.
pub(crate) fn small_float(bits: i32, _: i32) -> Option<u32> {
    let bits = bits as u32;
    (bits & 0x7_ffff == 0 && matches!(bits >> 25 & 0x3f, 0x1f | 0x20)).then_some(bits >> 24 & 0x80 | bits >> 19 & 0x7f)
}

pub(crate) fn print_float(out: &mut dyn Write, bits: i32, _: i32) -> fmt::Result {
    // Such a constant is a whole number of 128ths, so integer formatting is exact and links no float printer.
    let magnitude = (16 + (bits >> 19 & 15)) << ((bits >> 23 & 0xff) - 124);
    let sign = if bits < 0 { "-" } else { "" };
    write!(out, "{sign}{}.{:07}", magnitude / 128, magnitude % 128 * 78_125)
}

/// The names of the condition codes, by their encoding.
pub(crate) const CONDITIONS: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

/// A condition code.
pub(crate) const fn condition(place: Place) -> Field {
    let encode: Encode = |code, _| (0..14).contains(&code).then_some(code as u32);
    Field::new(Kind::Number, encode, |out, code, _| out.write_str(CONDITIONS[code as usize]), place)
}

/// A condition code whose opposite is encoded.
pub(crate) const fn inverted_condition(place: Place) -> Field {
    Field { encode: |code, _| (0..14).contains(&code).then_some(code as u32 ^ 1), ..condition(place) }
}

/// The shift of a register operand: its amount, plus 64 for `lsr`, 128 for `asr` or 192 for `ror`.
pub(crate) fn print_shift(out: &mut dyn Write, shift: i32, _: i32) -> fmt::Result {
    match shift {
        0 => Ok(()),
        _ => write!(out, ", {} #{}", ["lsl", "lsr", "asr", "ror"][shift as usize / 64], shift % 64),
    }
}
