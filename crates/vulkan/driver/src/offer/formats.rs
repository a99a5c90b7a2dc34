//! What each format is good for. All follows from the library's table of formats.

use ash::vk::{self, FormatFeatureFlags2 as Features, ImageCreateFlags, ImageUsageFlags as Usage};
use lanelift::image::{Format, Numeric, SampledType};

use super::limits::{MAX_IMAGE_LAYERS, MAX_IMAGE_SIDE};
use crate::device::PhysicalDevice;
use crate::error::{Error, Result};

pub fn find(format: vk::Format) -> Result<Format> {
    Format::try_from_vulkan(format.as_raw() as u32)
        .map_err(|cause| Error::new(vk::Result::ERROR_FORMAT_NOT_SUPPORTED, cause))
}

/// The features of images, whatever their tiling, and those of texel buffers.
pub fn features(device: &PhysicalDevice, format: vk::Format) -> [Features; 2] {
    let Ok(format) = find(format) else { return [Features::empty(); 2] };
    let is_color = !format.is_depth() && format != Format::Stencil8;
    let mut image = Features::SAMPLED_IMAGE | Features::TRANSFER_SRC | Features::TRANSFER_DST;
    image |= Features::BLIT_SRC | Features::BLIT_DST;
    let mut buffer = if is_color { Features::UNIFORM_TEXEL_BUFFER } else { Features::empty() };
    if format.sampled_type() == SampledType::Float {
        image |= Features::SAMPLED_IMAGE_FILTER_LINEAR | Features::SAMPLED_IMAGE_FILTER_MINMAX;
    }
    if format.is_depth() {
        image |= Features::SAMPLED_IMAGE_DEPTH_COMPARISON;
    }
    if is_color && !matches!(format.numeric(), Numeric::Srgb | Numeric::SharedExponent) {
        let any_format = Features::STORAGE_READ_WITHOUT_FORMAT | Features::STORAGE_WRITE_WITHOUT_FORMAT;
        image |= Features::STORAGE_IMAGE | any_format;
        buffer |= Features::STORAGE_TEXEL_BUFFER | any_format;
    }
    if format.has_atomics() {
        image |= Features::STORAGE_IMAGE_ATOMIC;
        buffer |= Features::STORAGE_TEXEL_BUFFER_ATOMIC;
    }
    // A render pass can clear it.
    if device.settings.has_graphics_queue {
        image |= if is_color { Features::COLOR_ATTACHMENT } else { Features::DEPTH_STENCIL_ATTACHMENT };
    }
    [image, buffer]
}

pub fn image_properties(
    device: &PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
) -> Option<vk::ImageFormatProperties> {
    const NEEDS: [(Usage, Features); 6] = [
        (Usage::SAMPLED, Features::SAMPLED_IMAGE),
        (Usage::STORAGE, Features::STORAGE_IMAGE),
        (Usage::TRANSFER_SRC, Features::TRANSFER_SRC),
        (Usage::TRANSFER_DST, Features::TRANSFER_DST),
        (Usage::COLOR_ATTACHMENT, Features::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Features::DEPTH_STENCIL_ATTACHMENT),
    ];
    let [features, _] = features(device, info.format);
    // With extended usage, a view in another format may be what is used.
    let is_extended = info.flags.contains(ImageCreateFlags::EXTENDED_USAGE);
    let allowed = NEEDS.iter().filter(|&&(_, needed)| is_extended || features.contains(needed));
    let usable = allowed.fold(Usage::empty(), |all, &(usage, _)| all | usage);
    let known_flags = ImageCreateFlags::MUTABLE_FORMAT
        | ImageCreateFlags::CUBE_COMPATIBLE
        | ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE
        | ImageCreateFlags::EXTENDED_USAGE
        | ImageCreateFlags::ALIAS;
    if features.is_empty() || !usable.contains(info.usage) || !known_flags.contains(info.flags) {
        return None;
    }
    let (height, depth, max_array_layers) = match info.ty {
        vk::ImageType::TYPE_1D => (1, 1, MAX_IMAGE_LAYERS),
        vk::ImageType::TYPE_2D => (MAX_IMAGE_SIDE, 1, MAX_IMAGE_LAYERS),
        _ => (MAX_IMAGE_SIDE, MAX_IMAGE_SIDE, 1),
    };
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width: MAX_IMAGE_SIDE, height, depth },
        max_mip_levels: MAX_IMAGE_SIDE.ilog2() + 1,
        max_array_layers,
        sample_counts: vk::SampleCountFlags::TYPE_1,
        max_resource_size: 1 << 31,
    })
}
