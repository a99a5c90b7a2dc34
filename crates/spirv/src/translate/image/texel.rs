//! Converts between a texel's bits and its channels.

use alloc::vec::Vec;

use lanelift_image::{Channel, Format, Numeric, SampledType, Swizzle, View, srgb_to_linear};
use lanelift_ir::types::{F16, F32, I16, I32, I64};
use lanelift_ir::{Access, Args, Builder, Flags, FloatCC, IntCC, Type, Value};

use super::memory::{Image, Pieces};

const SHARED_EXPONENT: Channel = Channel { shift: 27, bits: 5 };
/// A shared exponent, plus this, is that of an `f32` with the value of the significand's lowest bit.
const SHARED_TO_SINGLE: u32 = 127 - 24;

/// The linear `f32` of each sRGB byte.
pub fn srgb_table() -> Vec<u8> {
    (0..=255).flat_map(|byte| (srgb_to_linear(f64::from(byte) / 255.0) as f32).to_le_bytes()).collect()
}

/// The type of a format's channels once they are decoded.
pub fn channel_type(format: Format) -> Type {
    match format.sampled_type() {
        SampledType::Float => F32,
        SampledType::Uint | SampledType::Sint => I32,
        SampledType::Uint64 | SampledType::Sint64 => I64,
    }
}

/// The bits of one channel, extended to 32 if it has fewer.
fn field(b: &Builder, pieces: &[Value], channel: Channel, is_signed: bool) -> Value {
    let width = b.ty(pieces[0]).bits();
    let (piece, shift) = (pieces[(channel.shift / width) as usize], channel.shift % width);
    let ty = Type::int(width.max(32));
    match (channel.bits == width, is_signed) {
        (true, true) => b.sresize(ty, piece),
        (true, false) => b.uresize(ty, piece),
        (false, true) => b.sshr(b.ishl(b.uresize(ty, piece), 32 - shift - channel.bits), 32 - channel.bits),
        (false, false) => b.band(b.ushr(b.uresize(ty, piece), shift), channel.mask()),
    }
}

/// The number that stands for 1 in what [`decode`] gives for channel `index`.
fn unit(format: Format, index: usize) -> u64 {
    match format.numeric_of(index) {
        Numeric::Unorm => format.channels()[index].mask(),
        Numeric::Snorm => format.channels()[index].mask() / 2,
        _ => 1,
    }
}

/// The channels of a texel. Normalised ones are whole numbers until [`normalize`], so that a filter scales only once.
pub fn decode(b: &Builder, image: &Image, pieces: &[Value]) -> Args {
    let format = image.view.format;
    let one = |(index, &channel): (usize, &Channel)| {
        let numeric = format.numeric_of(index);
        let bits = field(b, pieces, channel, matches!(numeric, Numeric::Snorm | Numeric::Sint));
        let half = |bits| b.fpromote(F32, b.bitcast(F16, b.ireduce(I16, bits)));
        match (numeric, image.srgb) {
            (Numeric::Srgb, Some(region)) => {
                b.region_load(F32, Access { region, offset: 0 }, b.index_offset(4, 0, bits))
            }
            (Numeric::Unorm | Numeric::Srgb, _) => b.fcvt_from_sint(F32, bits),
            (Numeric::Snorm, _) => b.fcvt_from_sint(F32, b.smax(bits, -(unit(format, index) as i32))),
            (Numeric::Uint | Numeric::Sint, _) => bits,
            (Numeric::Float, _) if channel.bits == 32 => b.bitcast(F32, bits),
            (Numeric::Float, _) => half(bits),
            (Numeric::Ufloat, _) => half(b.ishl(bits, 15 - channel.bits)),
            (Numeric::SharedExponent, _) => {
                let exponent = b.iadd(field(b, pieces, SHARED_EXPONENT, false), SHARED_TO_SINGLE);
                b.fmul(b.fcvt_from_sint(F32, bits), b.bitcast(F32, b.ishl(exponent, 23)))
            }
        }
    };
    format.channels().iter().enumerate().map(one).collect()
}

/// Scales what [`decode`] gave, or a blend of such.
pub fn normalize(b: &Builder, format: Format, channels: &[Value]) -> Args {
    let one = |(index, &value): (usize, &Value)| match unit(format, index) {
        1 => value,
        // Depths are compared for equality, and for some widths the reciprocal would not make exactly 1.
        unit if format.is_depth() || unit as f32 * (1.0 / unit as f32) != 1.0 => {
            b.with(b.flags() | Flags::IN_ORDER, || b.fdiv(value, unit as f64))
        }
        unit => b.fmul(value, 1.0 / unit as f64),
    };
    channels.iter().enumerate().map(one).collect()
}

/// The colour that a view makes of its format's channels.
pub fn swizzle(b: &Builder, view: View, channels: &[Value]) -> Args {
    let ty = channel_type(view.format);
    let one = if ty.is_float() { b.operand(ty, 1.0) } else { b.bits(ty, 1) };
    let component = |&from: &Swizzle| match (channels.get(from as usize), from) {
        (Some(&channel), _) => channel,
        (None, Swizzle::A | Swizzle::One) => one,
        (None, _) => b.bits(ty, 0),
    };
    view.swizzle.iter().map(component).collect()
}

/// The pieces of the texel nearest to `color`, whose four components have the [`channel_type`].
pub fn encode(b: &Builder, format: Format, pieces: Pieces, color: &[Value]) -> Args {
    let mut fields: Vec<(Channel, Value)> = Vec::new();
    if format.numeric() == Numeric::SharedExponent {
        fields.extend(format.channels().iter().copied().chain([SHARED_EXPONENT]).zip(share_exponent(b, color)));
    } else {
        let channels = format.channels().iter().zip(color).enumerate();
        fields.extend(
            channels
                .map(|(index, (&channel, &value))| (channel, quantize(b, format.numeric_of(index), channel, value))),
        );
    }
    let width = pieces.ty.bits();
    let piece = |number: u32| {
        let own = fields.iter().filter(|(channel, _)| channel.shift / width == number);
        let placed = own.map(|&(channel, bits)| b.ishl(bits, channel.shift % width));
        b.uresize(pieces.ty, placed.reduce(|all, bits| b.bor(all, bits)).expect("every piece holds a channel"))
    };
    (0..pieces.count).map(piece).collect()
}

/// The bits of a channel, with zeros above them.
fn quantize(b: &Builder, numeric: Numeric, channel: Channel, value: Value) -> Value {
    let most = channel.mask();
    let clamped = |low: f64| b.fmin_num(b.fmax_num(value, low), 1.0);
    let round = |fraction| b.fcvt_to_sint_sat(I32, b.fadd(b.fmul(fraction, most as f64), 0.5));
    match numeric {
        // The half that is added would carry a value this large over the top.
        Numeric::Unorm if channel.bits > 16 => b.umin(round(clamped(0.0)), most),
        Numeric::Unorm => round(clamped(0.0)),
        Numeric::Srgb => {
            let linear = clamped(0.0);
            let curve = b.fsub(b.fmul(b.exp2(b.fmul(b.log2(linear), 1.0 / 2.4)), 1.055), 0.055);
            round(b.select(b.fcmp(FloatCC::Le, linear, 0.0031308), b.fmul(linear, 12.92), curve))
        }
        Numeric::Snorm => b.band(b.fcvt_to_sint_sat(I32, b.nearest(b.fmul(clamped(-1.0), (most / 2) as f64))), most),
        Numeric::Uint | Numeric::Sint if channel.bits >= 32 => value,
        Numeric::Uint => b.umin(value, most),
        Numeric::Sint => b.band(b.smin(b.smax(value, !(most / 2)), most / 2), most),
        Numeric::Float if channel.bits == 32 => b.int_bits(value),
        Numeric::Float => b.uextend(I32, b.int_bits(b.fdemote(F16, value))),
        Numeric::Ufloat | Numeric::SharedExponent => {
            let (dropped, bits) = (15 - channel.bits, b.int_bits(value));
            let infinity = 0x7c00u32 >> dropped;
            let half =
                b.uextend(I32, b.int_bits(b.with(Flags::NONE, || b.fdemote(F16, b.bitcast(F32, b.smax(bits, 0))))));
            let finite = b.umin(b.ushr(b.iadd(half, 1u32 << (dropped - 1)), dropped), infinity - 1);
            let is_nan = b.icmp(IntCC::Ugt, b.band(bits, i32::MAX), f32::INFINITY.to_bits());
            b.select(is_nan, most, b.select(b.icmp(IntCC::Eq, bits, f32::INFINITY.to_bits()), infinity, finite))
        }
    }
}

/// Three significands and their exponent.
fn share_exponent(b: &Builder, color: &[Value]) -> [Value; 4] {
    const LARGEST: f64 = 65408.0;
    let [red, green, blue] = [0, 1, 2].map(|index| b.fmin_num(b.fmax_num(color[index], 0.0), LARGEST));
    // Adding half of the ninth bit's weight gives the exponent that the largest has after rounding.
    let largest = b.iadd(b.int_bits(b.fmax_num(b.fmax_num(red, green), blue)), 1u32 << 14);
    let exponent = b.usub_sat(b.band(b.ushr(largest, 23), 255), SHARED_TO_SINGLE + 8);
    let scale = b.bitcast(F32, b.ishl(b.isub(254 - SHARED_TO_SINGLE, exponent), 23));
    let [red, green, blue] = [red, green, blue].map(|value| b.fcvt_to_sint_sat(I32, b.fadd(b.fmul(value, scale), 0.5)));
    [red, green, blue, exponent]
}
