//! Images. Whatever its tiling, an image is rows without gaps: the layers of a level follow each other, and then comes
//! the next level.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use lanelift::image::{Format, Layout};

use crate::error::{Error, Result};
use crate::memory::{self, Buffer, Heap, Memory};
use crate::offer::formats;
use crate::texels::Texels;

pub struct Image {
    pub layout: Layout,
    pub is_3d: bool,
    pub storage: Buffer,
}

impl Image {
    pub fn new(heap: &Heap, info: &vk::ImageCreateInfo) -> Result<Image> {
        let vk::ImageCreateInfo { extent, mip_levels, array_layers, .. } = *info;
        if info.samples.as_raw() > 1 {
            return Err(Error::refusal("multisampled images are not supported\n  help: use one sample"));
        }
        let layout = Layout::packed(formats::find(info.format)?, size_of(extent), array_layers, mip_levels);
        if layout.is_empty() || !(1..=Layout::MAX_LEVELS).contains(&(mip_levels as usize)) {
            let most = Layout::MAX_LEVELS;
            return Err(Error::refusal(format!("an image needs some texels, and from 1 to {most} mip levels")));
        }
        if layout.bytes() > lanelift::Buffer::MAX_BYTES {
            let message = format!("an image may take {} MiB", lanelift::Buffer::MAX_BYTES >> 20);
            return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, message));
        }
        let storage = Buffer::new(heap, layout.bytes() as u64)?;
        Ok(Image { layout, is_3d: info.image_type == vk::ImageType::TYPE_3D, storage })
    }

    pub fn format(&self) -> Format {
        self.layout.format
    }

    pub fn requirements(&self) -> vk::MemoryRequirements {
        memory::requirements(self.layout.bytes() as u64)
    }

    pub fn bind(&self, memory: &Arc<Memory>, offset: u64) -> Result {
        self.storage.bind_as("an image", memory, offset)
    }

    pub fn subresource_layout(&self, level: u32, layer: u32) -> vk::SubresourceLayout {
        let Some(place) = self.layout.levels.get(level as usize) else { return Default::default() };
        let (row_pitch, depth_pitch) = (place.row_pitch as u64, place.slice_pitch as u64);
        let size = depth_pitch * u64::from(self.layout.level_extent(level as usize)[2]);
        let offset = place.offset as u64 + size * u64::from(layer);
        vk::SubresourceLayout { offset, size, row_pitch, array_pitch: size, depth_pitch }
    }

    pub fn levels(&self, first: u32, count: u32) -> Result<Range<u32>> {
        within("mip levels", first, count, self.layout.levels.len() as u32)
    }

    /// Some layers of a level. Each has all its slices, so the third axis counts layers or else depth.
    pub fn texels(&self, level: u32, first_layer: u32, layer_count: u32) -> Result<Texels> {
        let (level, layers) =
            (self.levels(level, 1)?.start as usize, within("layers", first_layer, layer_count, self.layout.layers)?);
        let ([width, height, depth], place) = (self.layout.level_extent(level), self.layout.levels[level]);
        let start = place.offset + (layers.start * depth) as usize * place.slice_pitch;
        let (span, size) = (self.storage.part(start as u64, u64::MAX), [width, height, depth * layers.len() as u32]);
        Texels::new(span, self.format(), size, [place.row_pitch, place.slice_pitch])
    }

    pub fn layers(&self, part: &vk::ImageSubresourceLayers) -> Result<Texels> {
        self.texels(part.mip_level, part.base_array_layer, part.layer_count)
    }

    /// The texels that a copy names. It takes `depth` slices of a 3-D image, and the named layers of any other.
    pub fn region(
        &self,
        part: &vk::ImageSubresourceLayers,
        offset: vk::Offset3D,
        extent: vk::Extent3D,
    ) -> Result<Texels> {
        let layers = self.layers(part)?;
        let slices = if self.is_3d { extent.depth } else { layers.size[2] };
        layers.part([offset.x, offset.y, offset.z].map(|at| at as u32), [extent.width, extent.height, slices])
    }
}

fn size_of(extent: vk::Extent3D) -> [u32; 3] {
    [extent.width, extent.height, extent.depth]
}

/// `count` from `first` on, among `all`. The greatest count means all that remain.
pub fn within(what: &str, first: u32, count: u32, all: u32) -> Result<Range<u32>> {
    let end = if count == vk::REMAINING_MIP_LEVELS { all } else { first.saturating_add(count) };
    if first >= end || end > all {
        return Err(Error::refusal(format!("{what} {first}..{end} are asked for, but the image has {all}")));
    }
    Ok(first..end)
}
