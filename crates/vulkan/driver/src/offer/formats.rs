//! The image formats. They are offered only so that a program can validly make an image to fill a binding with.

use ash::vk::{self, Format, FormatFeatureFlags as Features, ImageUsageFlags as Usage};

use super::limits::{MAX_IMAGE_LAYERS, MAX_IMAGE_SIDE};

const FORMATS: [Format; 5] = [
    Format::R8G8B8A8_UNORM,
    Format::R16_SFLOAT,
    Format::R16G16B16A16_SFLOAT,
    Format::R32_SFLOAT,
    Format::R32G32B32A32_SFLOAT,
];

pub fn properties(format: Format) -> vk::FormatProperties {
    let features =
        if FORMATS.contains(&format) { Features::SAMPLED_IMAGE | Features::STORAGE_IMAGE } else { Features::empty() };
    vk::FormatProperties::default().linear_tiling_features(features).optimal_tiling_features(features)
}

pub fn image_properties(info: &vk::PhysicalDeviceImageFormatInfo2) -> Option<vk::ImageFormatProperties> {
    let usable = Usage::SAMPLED | Usage::STORAGE | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    if !FORMATS.contains(&info.format) || !usable.contains(info.usage) {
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
