//! The properties of the physical device, its queue and its memory.

use std::ffi::CString;

use ash::vk::{self, SubgroupFeatureFlags as Subgroups};

use super::API_VERSION;
use super::limits::{MAX_BINDINGS, MAX_DESCRIPTORS, MAX_INVOCATIONS, MAX_SUBGROUP_SIZE, MIN_SUBGROUP_SIZE, limits};
use crate::device::{PhysicalDevice, uuid};

/// Lanelift has no number from PCI-SIG or Khronos.
pub const VENDOR_ID: u32 = 0;
pub const DEVICE_ID: u32 = 0;

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// Text that fits each of Vulkan's names.
fn name(mut text: String) -> CString {
    text.truncate(text.floor_char_boundary(vk::MAX_PHYSICAL_DEVICE_NAME_SIZE - 1));
    CString::new(text).unwrap_or_default()
}

fn driver_version() -> u32 {
    let parts = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let [major, minor, patch] = parts.map(|part| part.parse().unwrap_or(0));
    vk::make_api_version(0, major, minor, patch)
}

pub fn vulkan_1_0(device: &PhysicalDevice) -> vk::PhysicalDeviceProperties {
    let properties = vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: driver_version(),
        vendor_id: VENDOR_ID,
        device_id: DEVICE_ID,
        device_type: vk::PhysicalDeviceType::CPU,
        pipeline_cache_uuid: device.uuid,
        limits: limits(),
        ..Default::default()
    };
    properties.device_name(&name(format!("Lanelift ({})", device.settings.target))).expect("the name fits")
}

pub fn vulkan_1_1(device: &PhysicalDevice) -> vk::PhysicalDeviceVulkan11Properties<'static> {
    vk::PhysicalDeviceVulkan11Properties {
        device_uuid: uuid(&device.settings.target.to_string()),
        driver_uuid: uuid(env!("CARGO_PKG_VERSION")),
        subgroup_size: device.settings.subgroup_size(),
        subgroup_supported_stages: COMPUTE,
        subgroup_supported_operations: Subgroups::BASIC
            | Subgroups::VOTE
            | Subgroups::ARITHMETIC
            | Subgroups::BALLOT
            | Subgroups::SHUFFLE
            | Subgroups::SHUFFLE_RELATIVE
            | Subgroups::CLUSTERED
            | Subgroups::QUAD
            | Subgroups::ROTATE_KHR
            | Subgroups::ROTATE_CLUSTERED_KHR,
        max_per_set_descriptors: MAX_DESCRIPTORS,
        max_memory_allocation_size: device.heap.bytes,
        ..Default::default()
    }
}

/// The conformance version stays 0.
pub fn vulkan_1_2() -> vk::PhysicalDeviceVulkan12Properties<'static> {
    let properties = vk::PhysicalDeviceVulkan12Properties {
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
        shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float64: vk::TRUE,
        shader_denorm_preserve_float16: vk::TRUE,
        shader_denorm_preserve_float32: vk::TRUE,
        shader_denorm_preserve_float64: vk::TRUE,
        shader_denorm_flush_to_zero_float16: vk::TRUE,
        shader_denorm_flush_to_zero_float32: vk::TRUE,
        shader_denorm_flush_to_zero_float64: vk::TRUE,
        // Programs that see this add it to every shader, whose halves would then be strict and slow.
        shader_rounding_mode_rte_float16: vk::FALSE,
        shader_rounding_mode_rte_float32: vk::TRUE,
        shader_rounding_mode_rte_float64: vk::TRUE,
        shader_rounding_mode_rtz_float16: vk::TRUE,
        shader_rounding_mode_rtz_float32: vk::TRUE,
        shader_rounding_mode_rtz_float64: vk::TRUE,
        max_timeline_semaphore_value_difference: u64::MAX,
        filter_minmax_single_component_formats: vk::TRUE,
        filter_minmax_image_component_mapping: vk::TRUE,
        robust_buffer_access_update_after_bind: vk::TRUE,
        max_update_after_bind_descriptors_in_all_pools: u32::MAX,
        // Despite their names, these count every descriptor of a layout.
        max_per_stage_descriptor_update_after_bind_samplers: MAX_BINDINGS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_BINDINGS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_BINDINGS,
        max_per_stage_descriptor_update_after_bind_sampled_images: MAX_BINDINGS,
        max_per_stage_descriptor_update_after_bind_storage_images: MAX_BINDINGS,
        max_per_stage_update_after_bind_resources: MAX_BINDINGS,
        max_descriptor_set_update_after_bind_samplers: MAX_BINDINGS,
        max_descriptor_set_update_after_bind_uniform_buffers: MAX_BINDINGS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: MAX_BINDINGS,
        max_descriptor_set_update_after_bind_storage_buffers: MAX_BINDINGS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: MAX_BINDINGS,
        max_descriptor_set_update_after_bind_sampled_images: MAX_BINDINGS,
        max_descriptor_set_update_after_bind_storage_images: MAX_BINDINGS,
        ..Default::default()
    };
    let info = name(format!("Lanelift {}", env!("CARGO_PKG_VERSION")));
    properties.driver_name(c"lanelift").and_then(|properties| properties.driver_info(&info)).expect("the names fit")
}

pub fn subgroup_size_control() -> vk::PhysicalDeviceSubgroupSizeControlProperties<'static> {
    vk::PhysicalDeviceSubgroupSizeControlProperties::default()
        .min_subgroup_size(MIN_SUBGROUP_SIZE)
        .max_subgroup_size(MAX_SUBGROUP_SIZE)
        .max_compute_workgroup_subgroups(MAX_INVOCATIONS / MIN_SUBGROUP_SIZE)
        .required_subgroup_size_stages(COMPUTE)
}

/// Every target multiplies packed bytes faster than a shader that unpacks them. Told so, ggml keeps its sums in integers.
pub fn dot_products() -> vk::PhysicalDeviceShaderIntegerDotProductProperties<'static> {
    vk::PhysicalDeviceShaderIntegerDotProductProperties::default()
        .integer_dot_product4x8_bit_packed_signed_accelerated(true)
        .integer_dot_product4x8_bit_packed_unsigned_accelerated(true)
        .integer_dot_product4x8_bit_packed_mixed_signedness_accelerated(true)
}

pub fn queue_family(device: &PhysicalDevice) -> vk::QueueFamilyProperties {
    let mut queue_flags = vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER;
    if device.settings.has_graphics_queue {
        queue_flags |= vk::QueueFlags::GRAPHICS;
    }
    let min_image_transfer_granularity = vk::Extent3D { width: 1, height: 1, depth: 1 };
    vk::QueueFamilyProperties { queue_flags, queue_count: 1, timestamp_valid_bits: 64, min_image_transfer_granularity }
}

pub fn memory(device: &PhysicalDevice) -> vk::PhysicalDeviceMemoryProperties {
    use vk::MemoryPropertyFlags as Flags;
    let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }])
        .memory_heaps(&[vk::MemoryHeap { size: device.heap.bytes, flags: vk::MemoryHeapFlags::DEVICE_LOCAL }])
}
