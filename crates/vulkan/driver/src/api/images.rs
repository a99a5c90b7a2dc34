//! Formats, images, views and samplers.

use ash::vk;

use super::handle::Handle;
use super::memory::write_requirements;
use super::pointers::{array, chain, find};
use super::{Allocator, on_device};
use crate::image::Image;
use crate::offer::formats;
use crate::sampler;
use crate::view::View;

pub unsafe extern "system" fn format(device: vk::PhysicalDevice, format: vk::Format, out: *mut vk::FormatProperties) {
    let [image, buffer] = formats::features(device.get(), format).map(|all| {
        // The first form has the flags below bit 31.
        vk::FormatFeatureFlags::from_raw(all.as_raw() as u32 & u32::MAX >> 1)
    });
    out.write(vk::FormatProperties {
        linear_tiling_features: image,
        optimal_tiling_features: image,
        buffer_features: buffer,
    });
}

pub unsafe extern "system" fn format2(device: vk::PhysicalDevice, asked: vk::Format, out: *mut vk::FormatProperties2) {
    format(device, asked, &raw mut (*out).format_properties);
    let [image, buffer] = formats::features(device.get(), asked);
    let wide = vk::FormatProperties3::default().linear_tiling_features(image).optimal_tiling_features(image);
    chain(out).for_each(|link| link.fill(wide.buffer_features(buffer)));
}

unsafe fn write_image_format(
    device: vk::PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: *mut vk::ImageFormatProperties,
) -> vk::Result {
    let external = find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next);
    let is_external = external.is_some_and(|external| !external.handle_type.is_empty());
    let properties = if is_external { None } else { formats::image_properties(device.get(), info) };
    out.write(properties.unwrap_or_default());
    if properties.is_some() { vk::Result::SUCCESS } else { vk::Result::ERROR_FORMAT_NOT_SUPPORTED }
}

pub unsafe extern "system" fn image_format(
    device: vk::PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: vk::ImageUsageFlags,
    flags: vk::ImageCreateFlags,
    out: *mut vk::ImageFormatProperties,
) -> vk::Result {
    write_image_format(
        device,
        &vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() },
        out,
    )
}

pub unsafe extern "system" fn image_format2(
    device: vk::PhysicalDevice,
    info: *const vk::PhysicalDeviceImageFormatInfo2,
    out: *mut vk::ImageFormatProperties2,
) -> vk::Result {
    chain(out).for_each(|link| link.fill(vk::ExternalImageFormatProperties::default()));
    write_image_format(device, &*info, &raw mut (*out).image_format_properties)
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::ImageCreateInfo,
    _: Allocator,
    out: *mut vk::Image,
) -> vk::Result {
    super::create(device, out, |device| Image::new(&device.physical.heap, &*info))
}

pub unsafe extern "system" fn bind(
    device: vk::Device,
    image: vk::Image,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    on_device(device, |_| image.get().bind(&memory.share(), offset))
}

pub unsafe extern "system" fn bind2(
    device: vk::Device,
    count: u32,
    infos: *const vk::BindImageMemoryInfo,
) -> vk::Result {
    on_device(device, |_| {
        array(infos, count).iter().try_for_each(|info| info.image.get().bind(&info.memory.share(), info.memory_offset))
    })
}

pub unsafe extern "system" fn create_view(
    device: vk::Device,
    info: *const vk::ImageViewCreateInfo,
    _: Allocator,
    out: *mut vk::ImageView,
) -> vk::Result {
    super::create(device, out, |_| View::of_image((*info).image.get(), &*info))
}

pub unsafe extern "system" fn create_buffer_view(
    device: vk::Device,
    info: *const vk::BufferViewCreateInfo,
    _: Allocator,
    out: *mut vk::BufferView,
) -> vk::Result {
    super::create(device, out, |_| View::of_buffer((*info).buffer.get(), &*info))
}

pub unsafe extern "system" fn create_sampler(
    device: vk::Device,
    info: *const vk::SamplerCreateInfo,
    _: Allocator,
    out: *mut vk::Sampler,
) -> vk::Result {
    let reduction = find::<vk::SamplerReductionModeCreateInfo>((*info).p_next).map(|it| it.reduction_mode);
    super::create(device, out, |_| sampler::state(&*info, reduction.unwrap_or_default()))
}

pub unsafe extern "system" fn layout(
    _: vk::Device,
    image: vk::Image,
    part: *const vk::ImageSubresource,
    out: *mut vk::SubresourceLayout,
) {
    out.write(image.get().subresource_layout((*part).mip_level, (*part).array_layer));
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
    device: vk::Device,
    info: *const vk::DeviceImageMemoryRequirements,
    out: *mut vk::MemoryRequirements2,
) {
    let image = Image::new(&device.get().physical.heap, &*(*info).p_create_info);
    write_requirements(out, image.map(|image| image.requirements()).unwrap_or_default());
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
