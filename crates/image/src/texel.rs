//! Converts one texel between its bytes and a colour, for clears, blits and files.

use lanelift_ir::float;

use crate::{Channel, Format, Numeric};

/// The linear value of an sRGB one, both from 0 to 1.
pub fn srgb_to_linear(value: f64) -> f64 {
    if value <= 0.04045 { value / 12.92 } else { libm::pow((value + 0.055) / 1.055, 2.4) }
}

fn linear_to_srgb(value: f64) -> f64 {
    if value <= 0.0031308 { value * 12.92 } else { 1.055 * libm::pow(value, 1.0 / 2.4) - 0.055 }
}

/// The float format of a channel of 16 bits or fewer.
fn small_float(channel: Channel) -> float::Format {
    float::Format { fraction_bits: channel.bits.min(15) - 5, exponent_bits: 5 }
}

/// A shared exponent, less this, is that of the significand's lowest bit.
const SHARED_BIAS: i32 = 24;

impl Format {
    /// How channel number `index` stands for a number.
    pub fn numeric_of(self, index: usize) -> Numeric {
        if self.numeric() == Numeric::Srgb && index == 3 { Numeric::Unorm } else { self.numeric() }
    }

    /// The texel nearest to `color`, in the first [`Format::bytes`] of the result.
    ///
    /// As in `VkClearColorValue`, `color` is red, green, blue and alpha, as integers if the format holds integers and
    /// otherwise as the bits of linear `f32`s. Integers that do not fit saturate.
    pub fn encode(self, color: [u32; 4]) -> [u8; 16] {
        if self.numeric() == Numeric::SharedExponent {
            return u128::from(share_exponent(color)).to_le_bytes();
        }
        let mut texel = 0u128;
        for (index, (&channel, word)) in self.channels().iter().zip(color).enumerate() {
            let (value, most) = (f64::from(f32::from_bits(word)), channel.mask());
            let scale = |value: f64, most: u64| libm::rint(value * most as f64) as i64 as u64;
            let bits = match self.numeric_of(index) {
                Numeric::Unorm => scale(value.clamp(0.0, 1.0), most),
                Numeric::Srgb => scale(linear_to_srgb(value.clamp(0.0, 1.0)), most),
                Numeric::Snorm => scale(value.clamp(-1.0, 1.0), most / 2),
                Numeric::Uint => u64::from(word).min(most),
                Numeric::Sint => i64::from(word as i32).clamp(!(most / 2) as i64, (most / 2) as i64) as u64,
                Numeric::Float if channel.bits == 32 => word.into(),
                Numeric::Float => small_float(channel).encode(value),
                _ if value.is_nan() => small_float(channel).nan(),
                _ if value == f64::INFINITY => small_float(channel).infinity(),
                _ if value <= 0.0 => 0,
                _ => small_float(channel).encode(value).min(small_float(channel).infinity() - 1),
            };
            texel |= u128::from(bits & most) << channel.shift;
        }
        texel.to_le_bytes()
    }

    /// The colour of the texel that `bytes` start with, in the form that [`Format::encode`] takes. Missing channels
    /// are 0, but alpha is 1. A 64-bit integer gives its low half.
    pub fn decode(self, bytes: &[u8]) -> [u32; 4] {
        let texel = bytes.iter().take(self.bytes()).rfold(0u128, |texel, &byte| texel << 8 | u128::from(byte));
        let is_integer = matches!(self.numeric(), Numeric::Uint | Numeric::Sint);
        let mut color = [0, 0, 0, if is_integer { 1 } else { 1f32.to_bits() }];
        for (index, &channel) in self.channels().iter().enumerate() {
            let (bits, most) = ((texel >> channel.shift) as u64 & channel.mask(), channel.mask());
            let signed = (bits << (64 - channel.bits)) as i64 >> (64 - channel.bits);
            let float = |value: f64| (value as f32).to_bits();
            color[index] = match self.numeric_of(index) {
                Numeric::Unorm => float(bits as f64 / most as f64),
                Numeric::Srgb => float(srgb_to_linear(bits as f64 / most as f64)),
                Numeric::Snorm => float((signed as f64 / (most / 2) as f64).max(-1.0)),
                Numeric::Uint => bits as u32,
                Numeric::Sint => signed as u32,
                Numeric::Float if channel.bits == 32 => bits as u32,
                Numeric::Float | Numeric::Ufloat => float(small_float(channel).decode(bits)),
                Numeric::SharedExponent => float(libm::ldexp(bits as f64, (texel >> 27) as i32 - SHARED_BIAS)),
            };
        }
        color
    }
}

fn share_exponent(color: [u32; 4]) -> u32 {
    const LARGEST: f64 = 65408.0;
    let limit = |value: f64| if value > 0.0 { value.min(LARGEST) } else { 0.0 };
    let [red, green, blue, _] = color.map(|word| limit(f32::from_bits(word).into()));
    let significand = |value: f64, exponent: i32| (libm::ldexp(value, SHARED_BIAS - exponent) + 0.5) as u32;
    let exponent = (0..31).find(|&exponent| significand(red.max(green).max(blue), exponent) < 512).unwrap_or(31);
    let [red, green, blue] = [red, green, blue].map(|value| significand(value, exponent));
    red | green << 9 | blue << 18 | (exponent as u32) << 27
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_colours_have_known_bytes() {
        let color = [1.0, 0.5, 0.25, 0.0].map(f32::to_bits);
        for (format, texel) in [
            (Format::Rgba8Unorm, 0x00_40_80_ff_u128),
            (Format::Bgra8UnormSrgb, 0x00_ff_bc_89),
            (Format::Rg8Snorm, 0x40_7f),
            (Format::Rgba16Float, 0x0000_3400_3800_3c00),
            (Format::R5g6b5Unorm, 31 << 11 | 32 << 5 | 8),
            (Format::Rgb10a2Unorm, 256 << 20 | 512 << 10 | 1023),
            (Format::Rg11b10Ufloat, 13 << 27 | 14 << 17 | 15 << 6),
            (Format::Rgb9e5Ufloat, 16 << 27 | 64 << 18 | 128 << 9 | 256),
            (Format::Depth24Unorm, 0xff_ffff),
        ] {
            assert_eq!(u128::from_le_bytes(format.encode(color)), texel, "{format}");
        }
        assert_eq!(Format::Rg8Sint.encode([-200i32 as u32, 200, 0, 0])[..2], [0x80, 0x7f]);
    }

    #[test]
    fn every_format_keeps_a_colour_that_it_holds() {
        for &format in Format::ALL {
            assert_eq!(Format::from_vulkan(format.vulkan()), Some(format));
            assert_eq!([format.name(), format.vulkan_name()].map(Format::from_name), [Some(format); 2]);
            for seed in 0..300u128 {
                let color = format.decode(&seed.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835).to_le_bytes());
                if !color.iter().any(|&word| f32::from_bits(word).is_nan()) {
                    assert_eq!(format.decode(&format.encode(color)), color, "{format}");
                }
            }
        }
    }
}
