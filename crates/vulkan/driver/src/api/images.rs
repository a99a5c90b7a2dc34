//! Formats and images.

use ash::vk;

use super::Allocator;
use super::handle::Handle;
use super::memory::write_requirements;
use super::pointers::{chain, find};
use crate::image::Image;
use crate::offer::formats;

pub unsafe extern "system" fn format(_: vk::PhysicalDevice, format: vk::Format, out: *mut vk::FormatProperties) {
    out.write(formats::properties(format));
}

pub unsafe extern "system" fn format2(_: vk::PhysicalDevice, format: vk::Format, out: *mut vk::FormatProperties2) {
    (*out).format_properties = formats::properties(format);
}

unsafe fn write_image_format(
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: *mut vk::ImageFormatProperties,
) -> vk::Result {
    let external = find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next);
    let is_external = external.is_some_and(|external| !external.handle_type.is_empty());
    let properties = if is_external { None } else { formats::image_properties(info) };
    out.write(properties.unwrap_or_default());
    if properties.is_some() { vk::Result::SUCCESS } else { vk::Result::ERROR_FORMAT_NOT_SUPPORTED }
}

pub unsafe extern "system" fn image_format(
    _: vk::PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    out: *mut vk::ImageFormatProperties,
) -> vk::Result {
    write_image_format(
        &vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() },
        out,
    )
}

pub unsafe extern "system" fn image_format2(
    _: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceImageFormatInfo2,
    out: *mut vk::ImageFormatProperties2,
) -> vk::Result {
    chain(out).for_each(|link| link.fill(vk::ExternalImageFormatProperties::default()));
    write_image_format(&*info, &raw mut (*out).image_format_properties)
}

fn image(info: &vk::ImageCreateInfo) -> Image {
    Image { extent: info.extent, levels: info.mip_levels, layers: info.array_layers }
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::ImageCreateInfo,
    _: Allocator,
    out: *mut vk::Image,
) -> vk::Result {
    super::create(device, out, |_| Ok(image(&*info)))
}

pub unsafe extern "system" fn layout(
    _: vk::Device,
    image: vk::Image,
    part: *const vk::ImageSubresource,
    out: *mut vk::SubresourceLayout,
) {
    out.write(image.get().layout((*part).mip_level, (*part).array_layer));
}

pub unsafe extern "system" fn requirements(_: vk::Device, image: vk::Image, out: *mut vk::MemoryRequirements) {
    out.write(image.get().requirements());
}

pub unsafe extern "system" fn requirements2(
    _: vk::Device,
    info: *const vk::ImageMemoryRequirementsInfo2,
    out: *mut vk::MemoryRequirements2,
) {
    write_requirements(out, (*info).image.get().requirements());
}

pub unsafe extern "system" fn requirements_ahead(
    _: vk::Device,
    info: *const vk::DeviceImageMemoryRequirements,
    out: *mut vk::MemoryRequirements2,
) {
    write_requirements(out, image(&*(*info).p_create_info).requirements());
}

pub unsafe extern "system" fn sparse_format(
    _: vk::PhysicalDevice,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: vk::ImageUsageFlags,
    _: vk::ImageTiling,
    count: *mut u32,
    _: *mut vk::SparseImageFormatProperties,
) {
    count.write(0);
}

/// Answers a question about sparse images with an empty list.
pub unsafe extern "system" fn nothing_sparse(_owner: usize, _subject: usize, count: *mut u32) {
    count.write(0);
}
