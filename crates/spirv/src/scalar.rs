//! SPIR-V's scalar types, and their values as bits and as text.

use alloc::format;
use alloc::string::String;
use core::fmt;

use crate::error::{Error, ErrorKind};

/// A boolean or a number, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScalarType {
    /// False is 0 and true is 1.
    Bool,
    /// A signed integer of 8, 16, 32 or 64 bits.
    Int(u8),
    /// An unsigned integer of 8, 16, 32 or 64 bits.
    Uint(u8),
    /// An IEEE float of 16, 32 or 64 bits.
    Float(u8),
}

impl ScalarType {
    /// The width in bits. A boolean takes a byte.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::Int(bits) | Self::Uint(bits) | Self::Float(bits) => bits.into(),
        }
    }

    /// The size in memory.
    pub fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// Reads a value of this type: a decimal number, `true` or `false`, or raw bits after `0x`.
    pub fn parse_value(self, text: &str) -> Result<u64, Error> {
        let bits = match (text.strip_prefix("0x"), self) {
            // Vulkan passes a boolean as 32 bits, any of which makes it true.
            (Some(hex), Self::Bool) => u32::from_str_radix(hex, 16).ok().map(|bits| self.truncate(bits.into())),
            (Some(hex), _) => u64::from_str_radix(hex, 16).ok().filter(|&bits| self.truncate(bits) == bits),
            (None, Self::Bool) => match text {
                "false" | "0" => Some(0),
                "true" | "1" => Some(1),
                _ => None,
            },
            (None, Self::Uint(_)) => text.parse().ok().filter(|&bits| self.truncate(bits) == bits),
            (None, Self::Int(_)) => {
                let fits = |&value: &i64| self.signed(value as u64) == value;
                text.parse().ok().filter(fits).map(|value| self.truncate(value as u64))
            }
            // Going through f64 would round twice.
            (None, Self::Float(32)) => text.parse().ok().map(|value: f32| value.to_bits().into()),
            (None, Self::Float(_)) => text.parse().ok().map(|value| self.float_bits(value)),
        };
        bits.ok_or_else(|| {
            Error::new(ErrorKind::Options, format_args!("`{text}` is not a value of type {self}")).with_help(match self
            {
                Self::Bool => "write true or false",
                _ => "write a decimal number in the type's range, or its bits after 0x",
            })
        })
    }

    /// Writes a value so that [`parse_value`](Self::parse_value) reads it back.
    pub fn format_value(self, bits: u64) -> String {
        match self {
            Self::Bool => format!("{}", bits != 0),
            Self::Int(_) => format!("{}", self.signed(bits)),
            Self::Uint(_) => format!("{bits}"),
            Self::Float(_) if self.float(bits).is_nan() => format!("{bits:#x}"),
            Self::Float(64) => format!("{:?}", self.float(bits)),
            Self::Float(_) => format!("{:?}", self.float(bits) as f32),
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Int(_) | Self::Uint(_))
    }

    /// The canonical form of a value: nothing above its width.
    pub(crate) fn truncate(self, bits: u64) -> u64 {
        match self {
            Self::Bool => (bits != 0).into(),
            _ => bits & (u64::MAX >> (64 - self.bits())),
        }
    }

    /// The number that `bits` stand for if they are a signed integer of this width.
    pub fn signed(self, bits: u64) -> i64 {
        let spare = 64 - self.bits();
        (bits << spare) as i64 >> spare
    }

    /// The number that the bits of a float of this width stand for.
    pub(crate) fn float(self, bits: u64) -> f64 {
        match self.bits() {
            16 => half_to_double(bits as u16),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float of this width that is nearest to `value`.
    pub(crate) fn float_bits(self, value: f64) -> u64 {
        match self.bits() {
            16 => double_to_half(value).into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Uint(bits) => write!(f, "u{bits}"),
            Self::Float(bits) => write!(f, "f{bits}"),
        }
    }
}

const HALF_INFINITY: u16 = 0x7c00;

/// Two to the power of `exponent`, which must be that of a normal `f64`.
pub(crate) fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The value of a 16-bit float.
pub fn half_to_double(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), bits & 0x3ff);
    let magnitude = match exponent {
        31 if fraction == 0 => f64::INFINITY,
        31 => f64::NAN,
        0 => f64::from(fraction) * power_of_two(-24),
        _ => f64::from(fraction | 0x400) * power_of_two(exponent - 25),
    };
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

/// The nearest 16-bit float.
pub fn double_to_half(value: f64) -> u16 {
    let sign = u16::from(value.is_sign_negative()) << 15;
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(-14);
    if exponent > 15 {
        return sign | HALF_INFINITY | u16::from(value.is_nan()) << 9;
    }
    // The sum's last bit is worth as much as the half's, so the addition rounds and its low bits are the significand.
    let significand = (value.abs() + power_of_two(exponent + 42)).to_bits() as u16;
    sign | ((((exponent + 14) as u16) << 10) + significand)
}

#[cfg(test)]
mod tests {
    use super::ScalarType::{Bool, Float, Int, Uint};

    #[test]
    fn every_half_is_read_back_and_ties_go_to_even() {
        for bits in 0..=0xffff {
            assert_eq!(Float(16).parse_value(&Float(16).format_value(bits)), Ok(bits));
        }
        for bits in 0..0x7bff {
            let middle = (Float(16).float(bits) + Float(16).float(bits + 1)) / 2.0;
            assert_eq!(Float(16).float_bits(middle), bits + (bits & 1));
            assert_eq!(Float(16).float_bits(middle.next_up()), bits + 1);
        }
        assert_eq!(Float(16).float_bits(65520.0), 0x7c00);
    }

    #[test]
    fn values_must_fit_their_type() {
        assert_eq!(Int(8).parse_value("-128"), Ok(0x80));
        assert_eq!(Int(16).parse_value("0xffff"), Ok(0xffff));
        assert_eq!(Float(32).parse_value("1"), Ok(0x3f80_0000));
        assert_eq!(Bool.parse_value("0x00000100"), Ok(1));
        for (ty, text) in [(Int(8), "128"), (Uint(32), "-1"), (Uint(8), "0x100"), (Int(32), "1.5"), (Bool, "2")] {
            assert!(ty.parse_value(text).is_err(), "{text} was taken for a {ty}");
        }
    }
}
