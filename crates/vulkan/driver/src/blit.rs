//! Copies between images that scale, mirror and convert.

use ash::vk;
use lanelift::image::{Format, SampledType};

use crate::error::{Error, Result};
use crate::image::Image;
use crate::texels::{HeldTexels, Texels};

pub struct Blit {
    /// Whole layers, since a filter may reach beyond the region.
    from: Texels,
    to: Texels,
    /// Along each axis, where in `from` the first and the last edge of `to` lie.
    edges: [[f64; 2]; 3],
    is_linear: bool,
}

/// The two texels along an axis that make one, and the second's weight.
#[derive(Clone, Copy)]
struct Taps {
    places: [u32; 2],
    weight: f32,
}

impl Blit {
    pub fn new(source: &Image, target: &Image, region: &vk::ImageBlit, filter: vk::Filter) -> Result<Blit> {
        let (from, to) = (source.layers(&region.src_subresource)?, target.layers(&region.dst_subresource)?);
        if from.format.sampled_type() != to.format.sampled_type() {
            return Err(Error::refusal(format!("{} cannot be blitted to {}", from.format, to.format)));
        }
        let ends = |image: &Image, layers: &Texels, [first, last]: [vk::Offset3D; 2]| {
            let slices = if image.is_3d { [first.z, last.z] } else { [0, layers.size[2] as i32] };
            [[first.x, last.x], [first.y, last.y], slices]
        };
        let (mut sources, targets) = (ends(source, &from, region.src_offsets), ends(target, &to, region.dst_offsets));
        for (source, [first, last]) in sources.iter_mut().zip(targets) {
            if first > last {
                source.reverse();
            }
        }
        let corner = targets.map(|[first, last]| first.min(last) as u32);
        let to = to.part(corner, targets.map(|[first, last]| first.abs_diff(last)))?;
        let is_linear = filter == vk::Filter::LINEAR && from.format.sampled_type() == SampledType::Float;
        Ok(Blit { from, to, edges: sources.map(|ends| ends.map(f64::from)), is_linear })
    }

    fn taps(&self, axis: usize) -> Vec<Taps> {
        let ([first, last], count) = (self.edges[axis], self.to.size[axis]);
        let clamp = |place: f64| (place as u32).min(self.from.size[axis] - 1);
        let taps = |index: u32| {
            let center = first + (f64::from(index) + 0.5) * (last - first) / f64::from(count);
            if self.is_linear {
                let before = (center - 0.5).floor();
                Taps { places: [before, before + 1.0].map(clamp), weight: (center - 0.5 - before) as f32 }
            } else {
                Taps { places: [clamp(center); 2], weight: 0.0 }
            }
        };
        (0..count).map(taps).collect()
    }

    pub fn run(&self) {
        let (from, to, [columns, rows, slices]) = (self.from.hold(), self.to.hold(), [0, 1, 2].map(|it| self.taps(it)));
        let (source_format, format) = (self.from.format, self.to.format);
        for (z, &slice) in (0..).zip(&slices) {
            for (y, &row) in (0..).zip(&rows) {
                for (x, &column) in (0..).zip(&columns) {
                    let taps = [column, row, slice];
                    let nearest = taps.map(|taps| taps.places[0]);
                    let texel = if taps.iter().any(|taps| taps.weight != 0.0) {
                        format.encode(blend(&from, source_format, taps).map(f32::to_bits))
                    } else if source_format == format {
                        read(&from, nearest)
                    } else {
                        format.encode(source_format.decode(&read(&from, nearest)))
                    };
                    to.at([x, y, z], 1).iter().zip(texel).for_each(|(cell, byte)| cell.set(byte));
                }
            }
        }
    }
}

fn read(texels: &HeldTexels, place: [u32; 3]) -> [u8; 16] {
    let mut bytes = [0; 16];
    bytes.iter_mut().zip(texels.at(place, 1)).for_each(|(byte, cell)| *byte = cell.get());
    bytes
}

fn blend(texels: &HeldTexels, format: Format, taps: [Taps; 3]) -> [f32; 4] {
    let mut sum = [0.0; 4];
    for corner in 0..8 {
        let sides = [0, 1, 2].map(|axis| corner >> axis & 1);
        let share = |axis: usize| if sides[axis] == 1 { taps[axis].weight } else { 1.0 - taps[axis].weight };
        let weight = share(0) * share(1) * share(2);
        if weight != 0.0 {
            let color = format.decode(&read(texels, [0, 1, 2].map(|axis| taps[axis].places[sides[axis]])));
            sum.iter_mut().zip(color).for_each(|(sum, bits)| *sum += weight * f32::from_bits(bits));
        }
    }
    sum
}
