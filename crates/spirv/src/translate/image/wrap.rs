//! Which texels a coordinate touches along one axis, under each address mode.

use lanelift_image::Address;
use lanelift_ir::types::{F32, I32};
use lanelift_ir::{Builder, Flags, IntCC, Value};

/// A coordinate past this is far outside every image, and still fits a word once an offset is added.
const FAR: f64 = (1 << 30) as f64;

/// What the texels are wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The one that holds the point.
    Nearest,
    /// The two around the point, to be blended. One without weight may be any.
    Blend,
    /// Exactly the two around the point.
    Gather,
}

/// One axis of one level.
#[derive(Clone, Copy)]
pub struct Axis {
    pub size: Value,
    pub address: Address,
    pub is_unnormalized: bool,
}

/// The texels along one axis. For [`Purpose::Nearest`] only the first counts.
#[derive(Clone, Copy)]
pub struct Taps {
    /// Their coordinates. Only with a border may they be outside the image.
    pub at: [Value; 2],
    /// The weight of the second.
    pub weight: Value,
}

impl Axis {
    /// The texels around `coordinate`, moved by `offset` texels.
    pub fn taps(self, b: &Builder, coordinate: Value, offset: Option<Value>, purpose: Purpose) -> Taps {
        // Reordering could make a weight disagree with the texel that was chosen.
        b.with(b.flags() | Flags::IN_ORDER, || self.find_taps(b, coordinate, offset, purpose))
    }

    fn find_taps(self, b: &Builder, coordinate: Value, offset: Option<Value>, purpose: Purpose) -> Taps {
        let (size, last) = (b.fcvt_from_sint(F32, self.size), b.isub(self.size, 1));
        let centred = |texels| if purpose == Purpose::Nearest { texels } else { b.fsub(texels, 0.5) };
        if let Address::Repeat | Address::MirroredRepeat = self.address {
            let images = if self.address == Address::Repeat { 1u32 } else { 2 };
            let turns = if self.is_unnormalized { b.fdiv(coordinate, size) } else { coordinate };
            let turns = b.fmul(turns, 1.0 / f64::from(images));
            let period = b.imul(self.size, images);
            let texels = centred(b.fmul(b.fsub(turns, b.floor(turns)), b.fcvt_from_sint(F32, period)));
            let (first, weight) = split(b, texels);
            let at = repeat(b, first, offset, period);
            let mirror = |at| b.smin(at, b.isub(b.isub(period, 1), at));
            return Taps { at: if images == 1 { at } else { at.map(mirror) }, weight };
        }
        let texels = centred(if self.is_unnormalized { coordinate } else { b.fmul(coordinate, size) });
        if self.address == Address::ClampToEdge && purpose != Purpose::Gather {
            // Clamping first leaves nothing negative, so the conversion does the rounding down.
            let texels = offset.map_or(texels, |offset| b.fadd(texels, b.fcvt_from_sint(F32, offset)));
            let texels = b.fmin_num(b.fmax_num(texels, 0.0), b.fcvt_from_sint(F32, last));
            let first = b.fcvt_to_sint_sat(I32, texels);
            return Taps {
                at: [first, b.smin(b.iadd(first, 1), last)],
                weight: b.fsub(texels, b.fcvt_from_sint(F32, first)),
            };
        }
        let (first, weight) = split(b, b.fmin_num(b.fmax_num(texels, -FAR), FAR));
        let first = offset.map_or(first, |offset| b.iadd(first, offset));
        let limit = |at| match self.address {
            Address::ClampToEdge => b.smin(b.smax(at, 0), last),
            Address::MirrorClampToEdge => b.smin(b.bxor(at, b.sshr(at, 31)), last),
            _ => at,
        };
        Taps { at: [first, b.iadd(first, 1)].map(limit), weight }
    }
}

/// The whole part of `texels`, and the fraction.
fn split(b: &Builder, texels: Value) -> (Value, Value) {
    let whole = b.floor(texels);
    (b.fcvt_to_sint_sat(I32, whole), b.fsub(texels, whole))
}

/// `first + offset` and the next, modulo `period`. `first` is at least -1, and is `period` only through rounding up.
fn repeat(b: &Builder, first: Value, offset: Option<Value>, period: Value) -> [Value; 2] {
    let raise = |at| b.iadd(at, b.band(period, b.sshr(at, 31)));
    let lower = |at| b.select(b.icmp(IntCC::Sge, at, period), b.isub(at, period), at);
    let mut first = raise(b.smin(first, b.isub(period, 1)));
    if let Some(offset) = offset {
        first = lower(b.iadd(first, raise(b.srem(offset, b.smax(period, 1)))));
    }
    [first, lower(b.iadd(first, 1))]
}
