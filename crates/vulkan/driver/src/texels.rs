//! Boxes of texels in an image or a buffer, which commands copy and clear.

use std::cell::Cell;

use lanelift::image::Format;

use crate::error::{Error, Result};
use crate::memory::{Held, Span};

#[derive(Clone)]
pub struct Texels {
    /// From the first texel to the end of the last.
    span: Span,
    pub format: Format,
    /// The width, the height and the slices.
    pub size: [u32; 3],
    /// The bytes from one texel to the next along each axis.
    pitches: [usize; 3],
}

impl Texels {
    /// The texels at the start of `span`, which must hold them all.
    pub fn new(span: Span, format: Format, size: [u32; 3], [row_pitch, slice_pitch]: [usize; 2]) -> Result<Texels> {
        let pitches = [format.bytes(), row_pitch, slice_pitch];
        let needed =
            if size.contains(&0) { 0 } else { offset(pitches, size.map(|it| it - 1)).saturating_add(pitches[0]) };
        if needed as u64 > span.bytes() {
            let ([width, height, slices], bytes) = (size, span.bytes());
            return Err(Error::refusal(format!(
                "{width}x{height}x{slices} texels of {format} need {needed} bytes, but only {bytes} are bound there"
            )));
        }
        Ok(Texels { span: span.part(0, needed as u64), format, size, pitches })
    }

    /// Texels like `image`'s in a buffer. A `row_length` or an `image_height` of 0 leaves no gaps.
    pub fn in_buffer(span: Span, image: &Texels, row_length: u32, image_height: u32) -> Result<Texels> {
        let or_else = |given: u32, axis: usize| if given == 0 { image.size[axis] } else { given } as usize;
        let row_pitch = or_else(row_length, 0) * image.format.bytes();
        Texels::new(span, image.format, image.size, [row_pitch, row_pitch.saturating_mul(or_else(image_height, 1))])
    }

    pub fn part(&self, corner: [u32; 3], size: [u32; 3]) -> Result<Texels> {
        if (0..3).any(|axis| corner[axis].saturating_add(size[axis]) > self.size[axis]) {
            let (corner, whole) = (corner.map(|at| at as i32), self.size);
            return Err(Error::refusal(format!("{size:?} texels from {corner:?} do not lie within {whole:?}")));
        }
        let span = self.span.part(offset(self.pitches, corner) as u64, u64::MAX);
        Texels::new(span, self.format, size, [self.pitches[1], self.pitches[2]])
    }

    pub fn hold(&self) -> HeldTexels<'_> {
        HeldTexels { texels: self, held: self.span.hold() }
    }

    /// Copies bytes, so the formats need only have one size.
    pub fn copy_from(&self, source: &Texels) {
        let (to, from) = (self.hold(), source.hold());
        for (to, from) in to.rows().zip(from.rows()) {
            to.iter().zip(from).for_each(|(to, from)| to.set(from.get()));
        }
    }

    /// `color` is as in `VkClearColorValue`.
    pub fn clear(&self, color: [u32; 4]) {
        // Every texel's size divides this.
        const RUN: usize = 16;
        let texel = self.format.encode(color);
        let run: [u8; RUN] = std::array::from_fn(|at| texel[at % self.format.bytes()]);
        let fill = |cells: &[Cell<u8>]| cells.iter().zip(run).for_each(|(cell, byte)| cell.set(byte));
        for row in self.hold().rows() {
            let (runs, rest) = row.as_chunks::<RUN>();
            runs.iter().for_each(|cells| fill(cells));
            fill(rest);
        }
    }
}

fn offset(pitches: [usize; 3], place: [u32; 3]) -> usize {
    (0..3).fold(0, |sum: usize, axis| sum.saturating_add(pitches[axis].saturating_mul(place[axis] as usize)))
}

/// Texels that are in use. If their memory was freed before, every row and texel is empty.
pub struct HeldTexels<'a> {
    texels: &'a Texels,
    held: Held,
}

impl HeldTexels<'_> {
    /// The bytes of `count` texels from a place on.
    pub fn at(&self, place: [u32; 3], count: u32) -> &[Cell<u8>] {
        let (start, bytes) = (offset(self.texels.pitches, place), count as usize * self.texels.pitches[0]);
        self.held.cells().get(start..start + bytes).unwrap_or_default()
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell<u8>]> {
        let [width, height, slices] = self.texels.size;
        (0..slices).flat_map(move |z| (0..height).map(move |y| self.at([0, y, z], width)))
    }
}
