//! Vulkan's rules for sampling, step by step in doubles. Nothing here is shared with the compiler but the formats.

use lanelift::image::{Address, Border, Compare, Dimension, Filter, Layout, Numeric, Reduction, Sampler, View};

pub type Color = [f64; 4];

pub struct Model<'a> {
    pub dimension: Dimension,
    pub layout: &'a Layout,
    pub bytes: &'a [u8],
    pub view: View,
    pub sampler: Sampler,
    pub offset: [i64; 3],
    pub reference: Option<f64>,
}

/// The face that a direction meets, and the place there from 0 to 1.
fn on_face([x, y, z]: [f64; 3]) -> (i64, [f64; 3]) {
    let (face, across, down, major) = match () {
        _ if z.abs() >= x.abs() && z.abs() >= y.abs() => {
            if z > 0.0 {
                (4, x, -y, z)
            } else {
                (5, -x, -y, z)
            }
        }
        _ if y.abs() >= x.abs() => {
            if y > 0.0 {
                (2, x, z, y)
            } else {
                (3, x, -z, y)
            }
        }
        _ => {
            if x > 0.0 {
                (0, -z, -y, x)
            } else {
                (1, z, -y, x)
            }
        }
    };
    (face, [0.5 * across / major.abs() + 0.5, 0.5 * down / major.abs() + 0.5, 0.0])
}

fn wrap(address: Address, at: i64, size: i64) -> i64 {
    let mirror = |at: i64| if at >= 0 { at } else { -(1 + at) };
    match address {
        Address::Repeat => at.rem_euclid(size),
        Address::MirroredRepeat => size - 1 - mirror(at.rem_euclid(2 * size) - size),
        Address::ClampToEdge => at.clamp(0, size - 1),
        Address::ClampToBorder => at.clamp(-1, size),
        Address::MirrorClampToEdge => mirror(at).clamp(0, size - 1),
    }
}

impl Model<'_> {
    fn axes(&self) -> usize {
        match self.dimension {
            Dimension::D1 | Dimension::Buffer => 1,
            Dimension::D3 => 3,
            _ => 2,
        }
    }

    fn number(&self, word: u32) -> f64 {
        match self.view.format.numeric() {
            Numeric::Uint => word.into(),
            Numeric::Sint => (word as i32).into(),
            _ => f32::from_bits(word).into(),
        }
    }

    fn finish(&self, color: Color) -> Color {
        let Some(mut reference) = self.reference else {
            return self.view.swizzle.map(|from| [color[0], color[1], color[2], color[3], 0.0, 1.0][from as usize]);
        };
        if self.view.format.numeric() == Numeric::Unorm {
            reference = reference.clamp(0.0, 1.0);
        }
        let passes = match self.sampler.compare {
            Compare::Never => false,
            Compare::Less => reference < color[0],
            Compare::Equal => reference == color[0],
            Compare::LessOrEqual => reference <= color[0],
            Compare::Greater => reference > color[0],
            Compare::NotEqual => reference != color[0],
            Compare::GreaterOrEqual => reference >= color[0],
            Compare::Always => true,
        };
        [passes.into(); 4]
    }

    /// The texel at whole coordinates, if there is one.
    pub fn texel(&self, level: usize, at: [i64; 3]) -> Option<Color> {
        let (place, size) = (self.layout.levels.get(level)?, self.layout.level_size(level));
        if at.iter().zip(size).any(|(&at, size)| !(0..size.into()).contains(&at)) {
            return None;
        }
        let [x, y, z] = at.map(|at| at as usize);
        let start = place.offset + z * place.slice_pitch + y * place.row_pitch + x * self.view.format.bytes();
        Some(self.finish(self.view.format.decode(&self.bytes[start..]).map(|word| self.number(word))))
    }

    pub fn fetch(&self, level: usize, at: [i64; 3]) -> Color {
        self.texel(level, at)
            .unwrap_or_else(|| self.finish(self.view.format.decode(&[0; 16]).map(|word| self.number(word))))
    }

    fn wrapped(&self, level: usize, mut at: [i64; 3]) -> Color {
        for (axis, at) in at.iter_mut().enumerate().take(self.axes()) {
            *at = wrap(self.sampler.address[axis], *at, self.layout.level_extent(level)[axis].into());
        }
        self.texel(level, at).unwrap_or_else(|| {
            let mut color = match self.sampler.border {
                Border::TransparentBlack => [0.0; 4],
                Border::OpaqueBlack => [0.0, 0.0, 0.0, 1.0],
                Border::OpaqueWhite => [1.0; 4],
            };
            let count = self.view.format.channels().len();
            color[count..].copy_from_slice(&[0.0, 0.0, 0.0, 1.0][count..]);
            self.finish(color)
        })
    }

    /// A texel beyond an edge is the one that the direction to it meets.
    fn seamless(&self, level: usize, [x, y, layer]: [i64; 3]) -> Color {
        let size = i64::from(self.layout.level_extent(level)[0]);
        let (near_x, near_y) = (x.clamp(0, size - 1), y.clamp(0, size - 1));
        if x != near_x && y != near_y {
            let three = [[near_x, near_y], [x, near_y], [near_x, y]].map(|[x, y]| self.seamless(level, [x, y, layer]));
            return [0, 1, 2, 3].map(|channel| three.iter().map(|color| color[channel]).sum::<f64>() / 3.0);
        }
        let [s, t] = [x, y].map(|at| ((2 * at + 1) as f64 / size as f64 - 1.0).clamp(-1.001, 1.001));
        let directions = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
        let (face, place) = on_face(directions[layer as usize % 6]);
        let [x, y, _] = place.map(|part| (part * size as f64) as i64);
        self.texel(level, [x, y, layer / 6 * 6 + face]).unwrap()
    }

    /// The point in texels of a level, and its layer.
    fn locate(&self, level: usize, point: [f64; 3], layer: f64) -> ([f64; 3], i64) {
        let faces = if self.dimension == Dimension::Cube { 6 } else { 1 };
        let (face, point) = if faces == 6 { on_face(point) } else { (0, point) };
        let layer = (layer.round_ties_even() as i64).clamp(0, i64::from(self.layout.layers) / faces - 1) * faces + face;
        let extent = if self.sampler.is_unnormalized { [1; 3] } else { self.layout.level_extent(level) };
        ([0, 1, 2].map(|axis| point[axis] * f64::from(extent[axis]) + self.offset[axis] as f64), layer)
    }

    /// The texels around a point with their weights, x varying fastest.
    fn around(&self, level: usize, point: [f64; 3], layer: f64) -> Vec<(Color, f64)> {
        let (texels, layer) = self.locate(level, point, layer);
        let corner = |corner: usize| {
            let (mut at, mut weight) = ([0, 0, layer], 1.0);
            for axis in 0..self.axes() {
                let (first, is_second) = ((texels[axis] - 0.5).floor(), corner >> axis & 1);
                let fraction = texels[axis] - 0.5 - first;
                (at[axis], weight) = (first as i64 + is_second as i64, weight * [1.0 - fraction, fraction][is_second]);
            }
            (if self.dimension == Dimension::Cube { self.seamless(level, at) } else { self.wrapped(level, at) }, weight)
        };
        (0..1 << self.axes()).map(corner).collect()
    }

    fn reduce(&self, weighted: &[(Color, f64)]) -> Color {
        [0, 1, 2, 3].map(|channel| {
            let counted = weighted.iter().filter(|(_, weight)| *weight > 0.0).map(|(color, _)| color[channel]);
            match self.sampler.reduction {
                Reduction::Average => weighted.iter().map(|(color, weight)| color[channel] * weight).sum(),
                Reduction::Min => counted.fold(f64::INFINITY, f64::min),
                Reduction::Max => counted.fold(f64::NEG_INFINITY, f64::max),
            }
        })
    }

    fn filter(&self, filter: Filter, level: usize, point: [f64; 3], layer: f64) -> Color {
        if filter == Filter::Linear {
            return self.reduce(&self.around(level, point, layer));
        }
        let (texels, layer) = self.locate(level, point, layer);
        let mut at = [0, 0, layer];
        (0..self.axes()).for_each(|axis| at[axis] = texels[axis].floor() as i64);
        self.wrapped(level, at)
    }

    pub fn gather(&self, point: [f64; 3], layer: f64, component: usize) -> Color {
        let around = self.around(0, point, layer);
        [2, 3, 1, 0].map(|corner| around[corner].0[component])
    }

    /// The level of detail for a point that moves by these steps. For a cube it is found by moving a little.
    pub fn lod(&self, point: [f64; 3], steps: [[f64; 3]; 2]) -> f64 {
        const LITTLE: f64 = 1e-7;
        let length = |step: [f64; 3]| {
            let moved = [0, 1, 2].map(|axis| point[axis] + LITTLE * step[axis]);
            let (from, to) = (self.locate(0, point, 0.0).0, self.locate(0, moved, 0.0).0);
            (0..self.axes()).map(|axis| ((to[axis] - from[axis]) / LITTLE).powi(2)).sum::<f64>().sqrt()
        };
        length(steps[0]).max(length(steps[1])).log2()
    }

    pub fn sample(&self, point: [f64; 3], layer: f64, lod: f64) -> Color {
        let Sampler { lod_bias, min_lod, max_lod, .. } = self.sampler;
        let lod = (lod + f64::from(lod_bias)).clamp(min_lod.into(), max_lod.into());
        let filter = if lod <= 0.0 { self.sampler.mag_filter } else { self.sampler.min_filter };
        let last = self.layout.levels.len() - 1;
        let level = lod.clamp(0.0, last as f64);
        if self.sampler.mip_filter == Filter::Nearest {
            return self.filter(filter, (level + 0.5).ceil() as usize - 1, point, layer);
        }
        let [finer, coarser] =
            [level as usize, last.min(level as usize + 1)].map(|level| self.filter(filter, level, point, layer));
        self.reduce(&[(finer, 1.0 - level.fract()), (coarser, level.fract())])
    }
}
