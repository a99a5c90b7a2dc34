//! Questions about the physical device.

use std::ffi::c_char;

use ash::vk;

use super::handle::Handle;
use super::instance::list_extensions;
use super::pointers::{Link, chain, enumerate};
use crate::device::PhysicalDevice;
use crate::offer::features::Features;
use crate::offer::limits::MAX_PUSH_DESCRIPTORS;
use crate::offer::{DEVICE_EXTENSIONS, properties};

pub unsafe extern "system" fn extensions(
    _: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    list_extensions(DEVICE_EXTENSIONS, layer, count, out)
}

unsafe fn write_features(features: &Features, out: *mut vk::Bool32) {
    features.values().enumerate().for_each(|(index, value)| out.add(index).write(value));
}

pub unsafe extern "system" fn features(_: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures) {
    write_features(Features::core(), out.cast());
}

pub unsafe extern "system" fn features2(_: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2) {
    for link in chain(out) {
        if let Some(features) = Features::of(link.ty()) {
            write_features(features, link.body());
        }
    }
}

pub unsafe extern "system" fn properties(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties) {
    out.write(properties::vulkan_1_0(device.get()));
}

pub unsafe extern "system" fn properties2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceProperties2) {
    chain(out).for_each(|link| fill_properties(device.get(), link));
}

/// A structure with these fields of another.
macro_rules! part {
    ($whole:ident => $part:ident { $($field:ident),* $(,)? }) => {
        vk::$part { $($field: $whole.$field,)* ..Default::default() }
    };
}

unsafe fn fill_properties(device: &PhysicalDevice, link: Link) {
    let (v1_1, v1_2) = (properties::vulkan_1_1(device), properties::vulkan_1_2());
    link.fill(vk::PhysicalDeviceProperties2::default().properties(properties::vulkan_1_0(device)));

    link.fill(v1_1);
    link.fill(part!(v1_1 => PhysicalDeviceIDProperties { device_uuid, driver_uuid }));
    link.fill(
        part!(v1_1 => PhysicalDeviceMaintenance3Properties { max_per_set_descriptors, max_memory_allocation_size }),
    );
    link.fill(vk::PhysicalDeviceMultiviewProperties::default());
    link.fill(vk::PhysicalDevicePointClippingProperties::default());
    link.fill(vk::PhysicalDeviceProtectedMemoryProperties::default());
    link.fill(
        vk::PhysicalDeviceSubgroupProperties::default()
            .subgroup_size(v1_1.subgroup_size)
            .supported_stages(v1_1.subgroup_supported_stages)
            .supported_operations(v1_1.subgroup_supported_operations),
    );

    link.fill(v1_2);
    link.fill(part!(v1_2 => PhysicalDeviceDriverProperties { driver_name, driver_info }));
    link.fill(part!(v1_2 => PhysicalDeviceTimelineSemaphoreProperties { max_timeline_semaphore_value_difference }));
    link.fill(part!(v1_2 => PhysicalDeviceFloatControlsProperties {
        denorm_behavior_independence, rounding_mode_independence,
        shader_signed_zero_inf_nan_preserve_float16, shader_signed_zero_inf_nan_preserve_float32,
        shader_signed_zero_inf_nan_preserve_float64,
        shader_denorm_preserve_float16, shader_denorm_preserve_float32, shader_denorm_preserve_float64,
        shader_denorm_flush_to_zero_float16, shader_denorm_flush_to_zero_float32, shader_denorm_flush_to_zero_float64,
        shader_rounding_mode_rte_float16, shader_rounding_mode_rte_float32, shader_rounding_mode_rte_float64,
        shader_rounding_mode_rtz_float16, shader_rounding_mode_rtz_float32, shader_rounding_mode_rtz_float64,
    }));
    link.fill(vk::PhysicalDeviceDepthStencilResolveProperties::default());
    link.fill(part!(v1_2 => PhysicalDeviceDescriptorIndexingProperties {
        robust_buffer_access_update_after_bind,
        max_update_after_bind_descriptors_in_all_pools,
        max_per_stage_descriptor_update_after_bind_samplers,
        max_per_stage_descriptor_update_after_bind_uniform_buffers,
        max_per_stage_descriptor_update_after_bind_storage_buffers,
        max_per_stage_descriptor_update_after_bind_sampled_images,
        max_per_stage_descriptor_update_after_bind_storage_images,
        max_per_stage_update_after_bind_resources,
        max_descriptor_set_update_after_bind_samplers,
        max_descriptor_set_update_after_bind_uniform_buffers,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic,
        max_descriptor_set_update_after_bind_storage_buffers,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic,
        max_descriptor_set_update_after_bind_sampled_images,
        max_descriptor_set_update_after_bind_storage_images,
    }));
    link.fill(part!(v1_2 => PhysicalDeviceSamplerFilterMinmaxProperties {
        filter_minmax_single_component_formats, filter_minmax_image_component_mapping,
    }));

    link.fill(properties::subgroup_size_control());
    link.fill(properties::dot_products());
    link.fill(vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(device.heap.bytes));
    link.fill(vk::PhysicalDevicePushDescriptorPropertiesKHR::default().max_push_descriptors(MAX_PUSH_DESCRIPTORS));
    link.fill(
        vk::PhysicalDeviceRobustness2PropertiesEXT::default()
            .robust_storage_buffer_access_size_alignment(1)
            .robust_uniform_buffer_access_size_alignment(1),
    );
}

pub unsafe extern "system" fn queue_families(
    device: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    _ = enumerate([properties::queue_family(device.get())], count, out, |out, family| out.write(family));
}

pub unsafe extern "system" fn queue_families2(
    device: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties2,
) {
    let family = properties::queue_family(device.get());
    _ = enumerate([family], count, out, |out, family| (*out).queue_family_properties = family);
}

pub unsafe extern "system" fn memory(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties) {
    out.write(properties::memory(device.get()));
}

pub unsafe extern "system" fn memory2(device: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties2) {
    memory(device, &raw mut (*out).memory_properties);
}

/// Nothing can be shared with another process or API.
pub unsafe extern "system" fn external(
    _: vk::PhysicalDevice,
    _: *const vk::BaseInStructure,
    out: *mut vk::BaseOutStructure,
) {
    for link in chain(out) {
        link.fill(vk::ExternalBufferProperties::default());
        link.fill(vk::ExternalFenceProperties::default());
        link.fill(vk::ExternalSemaphoreProperties::default());
    }
}
