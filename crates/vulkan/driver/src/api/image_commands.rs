//! Records copies, blits and clears of images. An image has one arrangement, so its `VkImageLayout` means nothing.

use ash::vk;

use super::commands::record;
use super::handle::Handle;
use super::pointers::array;
use crate::blit::Blit;
use crate::command::Command;
use crate::error::{Error, Result};
use crate::texels::Texels;

/// Records a command for each region.
unsafe fn each<T>(buffer: vk::CommandBuffer, count: u32, regions: *const T, command: impl Fn(&T) -> Result<Command>) {
    record(buffer, |recorder| array(regions, count).iter().try_for_each(|region| recorder.push(command(region)?)));
}

/// A region's texels in the buffer, and in the image.
unsafe fn both_sides(buffer: vk::Buffer, image: vk::Image, region: &vk::BufferImageCopy) -> Result<[Texels; 2]> {
    let in_image = image.get().region(&region.image_subresource, region.image_offset, region.image_extent)?;
    let span = buffer.get().part(region.buffer_offset, vk::WHOLE_SIZE);
    Ok([Texels::in_buffer(span, &in_image, region.buffer_row_length, region.buffer_image_height)?, in_image])
}

pub unsafe extern "system" fn copy_to_image(
    buffer: vk::CommandBuffer,
    from: vk::Buffer,
    to: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    each(buffer, count, regions, |region| Ok(Command::CopyTexels(both_sides(from, to, region)?.into())));
}

pub unsafe extern "system" fn copy_to_buffer(
    buffer: vk::CommandBuffer,
    from: vk::Image,
    _: vk::ImageLayout,
    to: vk::Buffer,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    each(buffer, count, regions, |region| {
        let [in_buffer, in_image] = both_sides(to, from, region)?;
        Ok(Command::CopyTexels([in_image, in_buffer].into()))
    });
}

pub unsafe extern "system" fn copy(
    buffer: vk::CommandBuffer,
    from: vk::Image,
    _: vk::ImageLayout,
    to: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageCopy,
) {
    each(buffer, count, regions, |region| {
        let from = from.get().region(&region.src_subresource, region.src_offset, region.extent)?;
        let to = to.get().region(&region.dst_subresource, region.dst_offset, region.extent)?;
        if from.format.bytes() != to.format.bytes() {
            return Err(Error::refusal(format!(
                "{} cannot be copied to {}, which has another size",
                from.format, to.format
            )));
        }
        Ok(Command::CopyTexels([from, to].into()))
    });
}

pub unsafe extern "system" fn blit(
    buffer: vk::CommandBuffer,
    from: vk::Image,
    _: vk::ImageLayout,
    to: vk::Image,
    _: vk::ImageLayout,
    count: u32,
    regions: *const vk::ImageBlit,
    filter: vk::Filter,
) {
    each(buffer, count, regions, |region| Ok(Command::Blit(Blit::new(from.get(), to.get(), region, filter)?.into())));
}

unsafe fn clear(buffer: vk::CommandBuffer, image: vk::Image, value: [u32; 4], ranges: &[vk::ImageSubresourceRange]) {
    record(buffer, |recorder| {
        for range in ranges {
            for level in image.get().levels(range.base_mip_level, range.level_count)? {
                let to = image.get().texels(level, range.base_array_layer, range.layer_count)?;
                recorder.push(Command::clear(to, value))?;
            }
        }
        Ok(())
    });
}

pub unsafe extern "system" fn clear_color(
    buffer: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    color: *const vk::ClearColorValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    clear(buffer, image, (*color).uint32, array(ranges, count));
}

pub unsafe extern "system" fn clear_depth_stencil(
    buffer: vk::CommandBuffer,
    image: vk::Image,
    _: vk::ImageLayout,
    value: *const vk::ClearDepthStencilValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    clear(buffer, image, [(*value).depth.to_bits(), (*value).stencil, 0, 0], array(ranges, count));
}

pub unsafe extern "system" fn refuse_resolving(buffer: vk::CommandBuffer) {
    record(buffer, |_| Err(Error::refusal("multisampled images are not supported, so none can be resolved")));
}
