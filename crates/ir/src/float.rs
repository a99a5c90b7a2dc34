//! The layout of IEEE floats, for code that handles their bits.

use crate::Type;

/// The field widths of a binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// Stored fraction bits, without the hidden one.
    pub fraction_bits: u32,
    /// Exponent bits.
    pub exponent_bits: u32,
}

impl Format {
    /// The format that is as wide as a lane of `ty`.
    pub const fn of(ty: Type) -> Format {
        match ty.lane_bits() {
            16 => Format { fraction_bits: 10, exponent_bits: 5 },
            32 => Format { fraction_bits: 23, exponent_bits: 8 },
            _ => Format { fraction_bits: 52, exponent_bits: 11 },
        }
    }

    /// What is added to an exponent to store it.
    pub const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The sign bit.
    pub const fn sign(self) -> u64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    /// All the fraction's bits.
    pub const fn fraction(self) -> u64 {
        (1 << self.fraction_bits) - 1
    }

    /// Positive infinity, which is also all the exponent's bits.
    pub const fn infinity(self) -> u64 {
        self.sign() - 1 - self.fraction()
    }

    /// The bit that makes a NaN quiet.
    pub const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    /// The usual quiet NaN.
    pub const fn nan(self) -> u64 {
        self.infinity() | self.quiet_bit()
    }

    /// The float nearest to `significand * 2^exponent`, ties to even, and whether it is exact.
    pub fn round(self, significand: u64, exponent: i32) -> (u64, bool) {
        if significand == 0 {
            return (0, true);
        }
        let top = exponent + significand.ilog2() as i32;
        if top > self.bias() {
            return (self.infinity(), false);
        }
        let binade = top.max(1 - self.bias());
        let dropped = binade - self.fraction_bits as i32 - exponent;
        let (kept, rest, half) = match dropped {
            ..=0 => (significand << -dropped, 0, 1),
            1..=64 => {
                let wide = u128::from(significand);
                ((wide >> dropped) as u64, wide & ((1 << dropped) - 1), 1 << (dropped - 1))
            }
            _ => (0, 1, 2),
        };
        let up = rest > half || rest == half && kept & 1 == 1;
        // The hidden bit of `kept` adds the last one to the exponent, and rounding up may carry into it.
        ((((binade + self.bias() - 1) as u64) << self.fraction_bits) + kept + u64::from(up), rest == 0)
    }

    /// The significand and exponent of a finite float's magnitude: the inverse of [`Format::round`].
    pub fn split(self, bits: u64) -> (u64, i32) {
        let stored = ((bits & self.infinity()) >> self.fraction_bits) as i32;
        let hidden = u64::from(stored != 0) << self.fraction_bits;
        (bits & self.fraction() | hidden, stored.max(1) - self.bias() - self.fraction_bits as i32)
    }

    /// Converts a float of format `from` to this one, with one rounding. A NaN becomes [`Format::nan`].
    pub fn convert(self, from: Format, bits: u64) -> u64 {
        let sign = if bits & from.sign() != 0 { self.sign() } else { 0 };
        sign | match (bits & (from.sign() - 1)).cmp(&from.infinity()) {
            core::cmp::Ordering::Greater => self.nan(),
            core::cmp::Ordering::Equal => self.infinity(),
            core::cmp::Ordering::Less => {
                let (significand, exponent) = from.split(bits);
                self.round(significand, exponent).0
            }
        }
    }

    /// The bits of the float nearest to `value`.
    pub fn encode(self, value: f64) -> u64 {
        self.convert(Format::of(crate::types::F64), value.to_bits())
    }

    /// The value of `bits`, which is exact.
    pub fn decode(self, bits: u64) -> f64 {
        f64::from_bits(Format::of(crate::types::F64).convert(self, bits))
    }
}
