//! Views of images and of buffers.

use ash::vk::{self, ComponentSwizzle};
use lanelift::image::{Layout, MipLevel, Swizzle};

use crate::error::{Error, Result};
use crate::image::{Image, within};
use crate::memory::{Buffer, Span};
use crate::offer::formats;
use crate::texels::Texels;

/// An image or a texel buffer as a shader gets it.
pub struct View {
    /// No more than it needs, so that a kernel can tell two levels of one image apart.
    pub span: Span,
    pub layout: Layout,
    pub swizzle: [Swizzle; 4],
}

impl View {
    pub fn of_image(image: &Image, info: &vk::ImageViewCreateInfo) -> Result<View> {
        let (format, range) = (formats::find(info.format)?, info.subresource_range);
        if format.bytes() != image.format().bytes() {
            return Err(Error::refusal(format!(
                "{} cannot be viewed as {format}, which has another size",
                image.format()
            )));
        }
        let levels = image.levels(range.base_mip_level, range.level_count)?;
        let mut extent = image.layout.level_extent(levels.start as usize);
        let mut all_layers = image.layout.layers;
        if image.is_3d && info.view_type != vk::ImageViewType::TYPE_3D {
            // Its slices are seen as layers.
            (extent[2], all_layers) = (1, extent[2]);
        }
        let layers = within("layers", range.base_array_layer, range.layer_count, all_layers)?;
        let start_of = |level: &MipLevel| level.offset + layers.start as usize * level.slice_pitch;
        let levels = &image.layout.levels[levels.start as usize..levels.end as usize];
        let start = start_of(&levels[0]);
        let levels = levels.iter().map(|level| MipLevel { offset: start_of(level) - start, ..*level }).collect();
        let layout = Layout { format, extent, layers: layers.len() as u32, levels };
        let span = image.storage.part(start as u64, layout.bytes() as u64);
        if span.bytes() < layout.bytes() as u64 {
            return Err(Error::refusal("an image needs memory before it has views"));
        }
        Ok(View { span, layout, swizzle: swizzle(info.components) })
    }

    pub fn of_buffer(buffer: &Buffer, info: &vk::BufferViewCreateInfo) -> Result<View> {
        let format = formats::find(info.format)?;
        let span = buffer.part(info.offset, info.range.min(lanelift::Buffer::MAX_BYTES as u64));
        let layout = Layout::new(format, (span.bytes() / format.bytes() as u64) as u32, 1);
        Ok(View { span, layout, swizzle: lanelift::image::View::IDENTITY })
    }

    /// What a kernel is compiled for.
    pub fn choice(&self) -> lanelift::image::View {
        lanelift::image::View { format: self.layout.format, swizzle: self.swizzle }
    }

    pub fn first_level(&self) -> Result<Texels> {
        let MipLevel { row_pitch, slice_pitch, .. } = self.layout.levels[0];
        Texels::new(self.span.clone(), self.layout.format, self.layout.level_size(0), [row_pitch, slice_pitch])
    }
}

fn swizzle(vk::ComponentMapping { r, g, b, a }: vk::ComponentMapping) -> [Swizzle; 4] {
    std::array::from_fn(|index| match [r, g, b, a][index] {
        ComponentSwizzle::ZERO => Swizzle::Zero,
        ComponentSwizzle::ONE => Swizzle::One,
        ComponentSwizzle::R => Swizzle::R,
        ComponentSwizzle::G => Swizzle::G,
        ComponentSwizzle::B => Swizzle::B,
        ComponentSwizzle::A => Swizzle::A,
        _ => lanelift::image::View::IDENTITY[index],
    })
}
