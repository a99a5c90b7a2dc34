//! Sampling: the level of detail, the texels around a point, and the filter over them.

use alloc::vec::Vec;

use lanelift_image::{Address, Border, Compare, Dimension, Filter, Numeric, Reduction, Sampler};
use lanelift_ir::types::{F32, I32};
use lanelift_ir::{Args, Builder, FloatCC, IntCC, Value};

use super::cube::Face;
use super::handle::both;
use super::memory::{Image, Level, Pieces};
use super::texel;
use super::wrap::{Axis, Purpose, Taps};

/// Where the level of detail comes from.
#[derive(Clone)]
pub enum Detail {
    Level(Value),
    /// How the coordinates change along x and along y.
    Gradients([Args; 2]),
}

/// The operands of an instruction that uses a sampler. Floats are `f32` and integers `i32`.
#[derive(Clone)]
pub struct Request {
    /// One for each axis, or a direction for a cube.
    pub coordinates: Args,
    pub layer: Option<Value>,
    /// In texels; empty, or one for each axis.
    pub offsets: Args,
    /// The depth to compare with.
    pub reference: Option<Value>,
    pub detail: Detail,
    pub bias: Option<Value>,
    pub min_lod: Option<Value>,
}

/// One request, on one image with one sampler.
pub struct Sampling<'a, 'f> {
    b: &'a Builder<'f>,
    image: &'a Image<'a>,
    sampler: Sampler,
    request: &'a Request,
    /// On the face, for a cube.
    coordinates: Args,
    face: Option<Face>,
}

impl<'a, 'f> Sampling<'a, 'f> {
    pub fn new(b: &'a Builder<'f>, image: &'a Image<'a>, mut sampler: Sampler, request: &'a Request) -> Self {
        if texel::channel_type(image.view.format) != F32 {
            (sampler.mag_filter, sampler.min_filter, sampler.mip_filter) =
                (Filter::Nearest, Filter::Nearest, Filter::Nearest);
        }
        let (mut coordinates, mut face) = (request.coordinates.clone(), None);
        if let (Dimension::Cube, &[x, y, z]) = (image.ty.dimension, &coordinates[..]) {
            let own = Face::of(b, [x, y, z]);
            let [across, down, out] = own.project(b, [x, y, z]);
            let scale = b.fdiv(0.5, out);
            let on_face = |part| b.fmin_num(b.fmax_num(b.fadd(b.fmul(part, scale), 0.5), 0.0), 1.0);
            (coordinates, face) = ([across, down].into_iter().map(on_face).collect(), Some(own));
            sampler.is_unnormalized = false;
        }
        Sampling { b, image, sampler, request, coordinates, face }
    }

    /// The filtered colour, or four copies of the filtered comparison.
    pub fn sample(&self) -> Args {
        let (b, Sampler { mag_filter, min_filter, .. }) = (self.b, self.sampler);
        let channels = if self.is_magnified() {
            self.filter(None, mag_filter)
        } else {
            let lod = self.clamp_lod(self.biased_lod());
            if mag_filter == min_filter {
                self.minify(lod)
            } else {
                b.if_else(b.fcmp(FloatCC::Gt, lod, 0.0), || self.minify(lod), || self.filter(None, mag_filter))
            }
        };
        self.finish(&channels)
    }

    /// One component of the four texels around the point, in level 0.
    pub fn gather(&self, component: usize) -> Args {
        let (texels, _) = self.texels(&self.image.level(self.b, None), Purpose::Gather);
        [2, 3, 1, 0].into_iter().map(|corner| self.finish(&texels[corner])[component]).collect()
    }

    /// The level that would be read, and the level of detail before it is clamped.
    pub fn query_lod(&self) -> Args {
        let lod = self.biased_lod();
        Args::from_slice(&[self.level_for(self.clamp_lod(lod)), lod])
    }

    fn finish(&self, channels: &[Value]) -> Args {
        if self.request.reference.is_some() {
            return Args::from_elem(channels[0], 4);
        }
        texel::swizzle(self.b, self.image.view, &texel::normalize(self.b, self.image.view.format, channels))
    }

    /// Whether the level of detail is known to be at most 0.
    fn is_magnified(&self) -> bool {
        let (sampler, request) = (self.sampler, self.request);
        let known = match request.detail {
            Detail::Level(level) if request.bias.is_none() && request.min_lod.is_none() => self.b.constant(level),
            _ => None,
        };
        let is_low =
            known.is_some_and(|bits| (f32::from_bits(bits as u32) + sampler.lod_bias).max(sampler.min_lod) <= 0.0);
        is_low || sampler.max_lod <= 0.0 || sampler.is_unnormalized
    }

    fn biased_lod(&self) -> Value {
        let b = self.b;
        let base = match &self.request.detail {
            Detail::Level(level) => *level,
            Detail::Gradients(gradients) => {
                let [along_x, along_y] = gradients.each_ref().map(|gradient| self.squared_step(gradient));
                b.fmul(b.log2(b.fmax_num(b.fmax_num(along_x, along_y), f64::from(f32::MIN_POSITIVE))), 0.5)
            }
        };
        let lod = self.request.bias.map_or(base, |bias| b.fadd(base, bias));
        if self.sampler.lod_bias == 0.0 { lod } else { b.fadd(lod, f64::from(self.sampler.lod_bias)) }
    }

    /// The square of a gradient's length in texels of level 0.
    fn squared_step(&self, gradient: &[Value]) -> Value {
        let (b, mut steps) = (self.b, Args::from_slice(gradient));
        if let (Some(face), &[x, y, z], &[dx, dy, dz]) = (self.face, &self.request.coordinates[..], gradient) {
            let (point, change) = (face.project(b, [x, y, z]), face.project(b, [dx, dy, dz]));
            let inverse = b.fdiv(1.0, point[2]);
            let on_face = |axis: usize| b.fsub(change[axis], b.fmul(b.fmul(point[axis], inverse), change[2]));
            steps = (0..2).map(|axis| b.fmul(on_face(axis), b.fmul(inverse, 0.5))).collect();
        }
        let texels = steps
            .into_iter()
            .zip(self.image.level(b, None).size)
            .map(|(step, size)| b.fmul(step, b.fcvt_from_sint(F32, size)));
        texels.fold(b.operand(F32, 0.0), |sum, step| b.fadd(sum, b.fmul(step, step)))
    }

    fn clamp_lod(&self, lod: Value) -> Value {
        let b = self.b;
        let lod = self.request.min_lod.map_or(lod, |least| b.fmax_num(lod, least));
        b.fmin_num(b.fmax_num(lod, f64::from(self.sampler.min_lod)), f64::from(self.sampler.max_lod))
    }

    /// The level for a level of detail. It has a fraction only if levels are blended.
    fn level_for(&self, lod: Value) -> Value {
        let b = self.b;
        let last = b.fcvt_from_sint(F32, b.usub_sat(self.image.level_count(b), 1));
        let level = b.fmin_num(b.fmax_num(lod, 0.0), last);
        // A tie goes to the lower level.
        if self.sampler.mip_filter == Filter::Nearest { b.fabs(b.ceil(b.fsub(level, 0.5))) } else { level }
    }

    fn minify(&self, lod: Value) -> Args {
        let (b, level) = (self.b, self.level_for(lod));
        let number = b.fcvt_to_sint_sat(I32, level);
        let finer = self.filter(Some(number), self.sampler.min_filter);
        if self.sampler.mip_filter == Filter::Nearest {
            return finer;
        }
        let weight = b.fsub(level, b.fcvt_from_sint(F32, number));
        let blend = || self.blend(&finer, &self.filter(Some(b.iadd(number, 1)), self.sampler.min_filter), weight);
        b.if_else(b.fcmp(FloatCC::Gt, weight, 0.0), blend, || finer.clone())
    }

    /// The channels at the point in one level.
    fn filter(&self, level: Option<Value>, filter: Filter) -> Args {
        let purpose = if filter == Filter::Nearest { Purpose::Nearest } else { Purpose::Blend };
        let (mut texels, weights) = self.texels(&self.image.level(self.b, level), purpose);
        for weight in weights {
            texels = texels.chunks(2).map(|pair| self.blend(&pair[0], &pair[1], weight)).collect();
        }
        texels.swap_remove(0)
    }

    fn blend(&self, first: &[Value], second: &[Value], weight: Value) -> Args {
        let b = self.b;
        let if_weighted = |both, x| b.select(b.fcmp(FloatCC::Gt, weight, 0.0), both, x);
        let one = |(&x, &y): (&Value, &Value)| match self.sampler.reduction {
            Reduction::Average => b.fadd(x, b.fmul(b.fsub(y, x), weight)),
            Reduction::Min => if_weighted(b.fmin_num(x, y), x),
            Reduction::Max => if_weighted(b.fmax_num(x, y), x),
        };
        first.iter().zip(second).map(one).collect()
    }

    /// The channels of the texels around the point, with x varying fastest, and the weights along each axis.
    fn texels(&self, level: &Level, purpose: Purpose) -> (Vec<Args>, Args) {
        let b = self.b;
        let taps_along = |(axis, &coordinate): (usize, &Value)| {
            let (size, address) = (level.size[axis], self.address(axis, purpose));
            let along = Axis { size, address, is_unnormalized: self.sampler.is_unnormalized };
            along.taps(b, coordinate, self.request.offsets.get(axis).copied(), purpose)
        };
        let taps: Vec<Taps> = self.coordinates.iter().enumerate().map(taps_along).collect();
        let layer = self.layer(level);
        let corner =
            |number: usize| taps.iter().enumerate().map(|(axis, taps)| taps.at[number >> axis & 1]).collect::<Args>();
        if purpose == Purpose::Nearest {
            return (alloc::vec![self.texel(level, &corner(0), layer, purpose)], Args::new());
        }
        let corners: Vec<Args> = (0..1 << taps.len()).map(corner).collect();
        let mut texels: Vec<Args> = corners.iter().map(|at| self.texel(level, at, layer, purpose)).collect();
        if self.face.is_some() && b.ty(texels[0][0]) == F32 && self.sampler.reduction == Reduction::Average {
            self.fill_corner(&mut texels, &corners, level.size[0]);
        }
        (texels, taps.iter().map(|taps| taps.weight).collect())
    }

    fn address(&self, axis: usize, purpose: Purpose) -> Address {
        match (self.face, purpose) {
            (None, _) => self.sampler.address[axis],
            (Some(_), Purpose::Nearest) => Address::ClampToEdge,
            // This leaves coordinates outside the face as they are.
            (Some(_), _) => Address::ClampToBorder,
        }
    }

    /// The layer, or the first of a cube's.
    fn layer(&self, level: &Level) -> Option<Value> {
        let (b, faces) = (self.b, if self.face.is_some() { 6u32 } else { 1 });
        let last = b.fcvt_from_sint(F32, b.usub_sat(b.udiv(level.size[2], faces), 1));
        let nearest = b.nearest(b.fmin_num(b.fmax_num(self.request.layer?, 0.0), last));
        Some(b.imul(b.fcvt_to_sint_sat(I32, nearest), faces))
    }

    /// Only three texels meet at a cube's corner, so their mean stands for the fourth.
    fn fill_corner(&self, texels: &mut [Args], corners: &[Args], size: Value) {
        let b = self.b;
        let is_beyond = |at: &Args| b.band(b.icmp(IntCC::Uge, at[0], size), b.icmp(IntCC::Uge, at[1], size));
        let tests: Vec<Value> = corners.iter().map(is_beyond).collect();
        let fill = || {
            let mut filled = Args::new();
            for (texel, &test) in texels.iter().zip(&tests) {
                for (channel, &own) in texel.iter().enumerate() {
                    let others = texels.iter().filter(|other| !core::ptr::eq(*other, texel));
                    let sum = others.fold(b.operand(F32, 0.0), |sum, other| b.fadd(sum, other[channel]));
                    filled.push(b.select(test, b.fmul(sum, 1.0 / 3.0), own));
                }
            }
            filled
        };
        let any = tests[1..].iter().fold(tests[0], |any, &test| b.bor(any, test));
        let filled = b.if_else(any, fill, || texels.iter().flatten().copied().collect());
        texels.iter_mut().flatten().zip(filled).for_each(|(old, new)| *old = new);
    }

    /// The channels of one texel, or the outcome of its comparison.
    fn texel(&self, level: &Level, at: &[Value], layer: Option<Value>, purpose: Purpose) -> Args {
        let (b, image, format) = (self.b, self.image, self.image.view.format);
        let (mut place, mut is_inside) = ([Some(at[0]), at.get(1).copied(), at.get(2).copied().or(layer)], None);
        if let Some(face) = self.face {
            let [x, y, number] = if purpose == Purpose::Nearest {
                [at[0], at[1], face.number(b)]
            } else {
                face.texel(b, at[0], at[1], level.size[0])
            };
            place = [x, y, layer.map_or(number, |first| b.iadd(first, number))].map(Some);
        } else {
            for (axis, &at) in
                at.iter().enumerate().filter(|&(axis, _)| self.sampler.address[axis] == Address::ClampToBorder)
            {
                is_inside = both(b, is_inside, Some(b.icmp(IntCC::Ult, at, level.size[axis])));
                place[axis] = Some(b.umin(at, b.isub(level.size[axis], 1)));
            }
        }
        let pieces = Pieces::words(format);
        let mut bits = image.load(b, pieces, image.offset(b, level, place));
        if let Some(is_inside) = is_inside {
            let border = pieces.constant(b, u128::from_le_bytes(format.encode(self.border())));
            bits = bits.into_iter().zip(border).map(|(own, border)| b.select(is_inside, own, border)).collect();
        }
        let channels = texel::decode(b, image, &bits);
        self.request
            .reference
            .map_or(channels.clone(), |reference| Args::from_slice(&[self.compare(reference, &channels)]))
    }

    fn border(&self) -> [u32; 4] {
        let one = if texel::channel_type(self.image.view.format) == F32 { 1f32.to_bits() } else { 1 };
        match self.sampler.border {
            Border::TransparentBlack => [0; 4],
            Border::OpaqueBlack => [0, 0, 0, one],
            Border::OpaqueWhite => [one; 4],
        }
    }

    fn compare(&self, mut reference: Value, channels: &[Value]) -> Value {
        let (b, format) = (self.b, self.image.view.format);
        let depth = super::convert(b, texel::normalize(b, format, &channels[..1])[0], F32, false);
        if format.numeric() == Numeric::Unorm {
            reference = b.fmin_num(b.fmax_num(reference, 0.0), 1.0);
        }
        let condition = match self.sampler.compare {
            Compare::Never => return b.operand(F32, 0.0),
            Compare::Always => return b.operand(F32, 1.0),
            Compare::Less => FloatCC::Lt,
            Compare::Equal => FloatCC::Eq,
            Compare::LessOrEqual => FloatCC::Le,
            Compare::Greater => FloatCC::Gt,
            Compare::NotEqual => FloatCC::Ne,
            Compare::GreaterOrEqual => FloatCC::Ge,
        };
        b.select(b.fcmp(condition, reference, depth), b.operand(F32, 1.0), 0.0)
    }
}
