//! Where an image's texels lie in linear memory.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::{Dimension, Format, ImageBinding};

/// Where one mip level lies. All three numbers are bytes, and multiples of the size of a texel.
///
/// Texel (x, y) of layer or depth z is at `offset + z * slice_pitch + y * row_pitch + x * format.bytes()`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MipLevel {
    /// From the start of the image's memory to the level's first texel.
    pub offset: usize,
    /// From one row to the next. It is ignored if there is one row.
    pub row_pitch: usize,
    /// From one layer, or one slice of a 3-D image, to the next. It is ignored if there is one.
    pub slice_pitch: usize,
}

/// The size and the arrangement of an image. Each dispatch may give another, but for the format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The format of its texels.
    pub format: Format,
    /// The width, height and depth of level 0. An axis that the image lacks has 1. With a width of 0 the image is
    /// empty and needs no memory, like a null descriptor.
    pub extent: [u32; 3],
    /// Its array layers: 1 if it has none, and 6 for each cube.
    pub layers: u32,
    /// From 1 to [`Layout::MAX_LEVELS`] levels, each half the extent of the one before, rounded down, but at least 1.
    pub levels: Vec<MipLevel>,
}

/// The record of an image's layout in the kernel ABI: 32-bit words, in which offsets and pitches count texels.
pub mod record {
    /// The word of the width. The height and then the depth or the layers follow.
    pub const EXTENT: u32 = 0;
    /// The word of the number of levels.
    pub const LEVEL_COUNT: u32 = 3;
    /// The word where the levels start. Each has its offset, its row pitch and its slice pitch.
    pub const LEVELS: u32 = 4;
    /// The words of each level.
    pub const LEVEL_WORDS: u32 = 3;
}

impl ImageBinding {
    /// The most mip levels that a kernel reads.
    pub fn most_levels(&self) -> usize {
        let has_one = self.is_storage || self.dimension == Dimension::Buffer;
        if has_one && !self.is_aliased { 1 } else { Layout::MAX_LEVELS }
    }

    /// The size of the [record] of each of its images.
    pub fn record_bytes(&self) -> u32 {
        4 * (record::LEVELS + record::LEVEL_WORDS * self.most_levels() as u32)
    }
}

impl Layout {
    /// The most mip levels, which an image of 32768 texels a side has.
    pub const MAX_LEVELS: usize = 16;

    /// A 2-D image with one level and no gaps. With a height of 1 it is a 1-D image or a texel buffer too.
    pub fn new(format: Format, width: u32, height: u32) -> Layout {
        Layout::packed(format, [width, height, 1], 1, 1)
    }

    /// An image with no gaps: all of level 0, layer after layer, then all of level 1, and so on.
    pub fn packed(format: Format, extent: [u32; 3], layers: u32, levels: u32) -> Layout {
        let (mut layout, mut offset) = (Layout { format, extent, layers, levels: Vec::new() }, 0usize);
        // One level too many is kept, so that `check` refuses it.
        for level in 0..(levels as usize).min(Layout::MAX_LEVELS + 1) {
            let [width, height, slices] = layout.level_size(level).map(|size| size as usize);
            let row_pitch = width.saturating_mul(format.bytes());
            let slice_pitch = row_pitch.saturating_mul(height);
            layout.levels.push(MipLevel { offset, row_pitch, slice_pitch });
            offset = offset.saturating_add(slice_pitch.saturating_mul(slices));
        }
        layout
    }

    /// The width, height and depth of a level.
    pub fn level_extent(&self, level: usize) -> [u32; 3] {
        self.extent.map(|size| (size >> level.min(31)).max(size.min(1)))
    }

    /// The width, the height, and the depth times the layers of a level.
    pub fn level_size(&self, level: usize) -> [u32; 3] {
        let [width, height, depth] = self.level_extent(level);
        [width, height, depth.saturating_mul(self.layers)]
    }

    /// Whether it has no texels.
    pub fn is_empty(&self) -> bool {
        self.level_size(0).contains(&0)
    }

    /// The memory that it needs, up to the end of its last texel.
    pub fn bytes(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let end = |(index, level): (usize, &MipLevel)| {
            let [width, height, slices] = self.level_size(index).map(|size| size as usize);
            let parts = [(width, self.format.bytes()), (height - 1, level.row_pitch), (slices - 1, level.slice_pitch)];
            parts.iter().fold(level.offset, |sum, &(count, bytes)| sum.saturating_add(count.saturating_mul(bytes)))
        };
        self.levels.iter().enumerate().map(end).max().unwrap_or(0)
    }

    /// Says why `binding` cannot take an image with this layout in `bytes` of memory, if it cannot. The format is
    /// not compared.
    pub fn check(&self, binding: &ImageBinding, bytes: usize) -> Result<(), String> {
        if self.is_empty() {
            return Ok(());
        }
        if !(1..=Layout::MAX_LEVELS).contains(&self.levels.len()) {
            return Err(format!("must have from 1 to {} mip levels", Layout::MAX_LEVELS));
        }
        if !binding.is_aliased {
            self.check_shape(binding)?;
        }
        (0..self.levels.len()).try_for_each(|level| self.check_pitches(level))?;
        if bytes < self.bytes() {
            let ([width, height, slices], format, needed) = (self.level_size(0), self.format, self.bytes());
            return Err(format!(
                "has {bytes} bytes, but {width}x{height}x{slices} texels of {format} at its pitches need {needed}"
            ));
        }
        Ok(())
    }

    fn check_shape(&self, binding: &ImageBinding) -> Result<(), String> {
        let ([width, height, depth], layers) = (self.extent, self.layers);
        let has_layers = binding.has_layers || layers == 1;
        let (fits, wanted) = match binding.dimension {
            Dimension::D1 | Dimension::Buffer => (height == 1 && depth == 1 && has_layers, "one row"),
            Dimension::D2 => (depth == 1 && has_layers, "a 2-D image"),
            Dimension::D3 => (layers == 1, "a 3-D image"),
            Dimension::Cube => {
                let has_faces = if binding.has_layers { layers.is_multiple_of(6) } else { layers == 6 };
                (width == height && depth == 1 && has_faces, "six square faces")
            }
        };
        if fits {
            return Ok(());
        }
        let each = if binding.has_layers { " for each element of an array" } else { "" };
        Err(format!("is {width}x{height}x{depth} with {layers} layers, but the shader takes {wanted}{each}"))
    }

    fn check_pitches(&self, index: usize) -> Result<(), String> {
        let ([width, height, slices], texel) = (self.level_size(index), self.format.bytes());
        let MipLevel { offset, row_pitch, slice_pitch } = self.levels[index];
        let row = (width as usize).saturating_mul(texel);
        let slice = (height as usize - 1).saturating_mul(row_pitch).saturating_add(row);
        let checks = [
            (true, "an offset", offset, "", 0),
            (height > 1, "a row pitch", row_pitch, "row", row),
            (slices > 1, "a slice pitch", slice_pitch, "slice", slice),
        ];
        for (matters, what, bytes, unit, least) in checks {
            if matters && bytes < least {
                return Err(format!("has {what} of {bytes} bytes at level {index}, but a {unit} takes {least}"));
            }
            if matters && !bytes.is_multiple_of(texel) {
                return Err(format!(
                    "has {what} of {bytes} bytes at level {index}, which is no multiple of a texel's {texel}"
                ));
            }
        }
        Ok(())
    }

    /// Appends its [record] for `binding`, whose [check](Layout::check) it has passed.
    pub fn write_record(&self, binding: &ImageBinding, bytes: &mut Vec<u8>) {
        let end = bytes.len() + binding.record_bytes() as usize;
        if !self.is_empty() {
            let levels = &self.levels[..self.levels.len().min(binding.most_levels())];
            let places = levels.iter().flat_map(|level| [level.offset, level.row_pitch, level.slice_pitch]);
            let head = self.level_size(0).into_iter().chain([levels.len() as u32]);
            let words = head.chain(places.map(|bytes| (bytes / self.format.bytes()) as u32));
            bytes.extend(words.flat_map(u32::to_le_bytes));
        }
        bytes.resize(end, 0);
    }
}
