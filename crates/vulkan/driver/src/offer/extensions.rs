//! The extensions.

use std::ffi::CStr;

use ash::vk;

use crate::error::{Error, Result};

pub struct Extension {
    pub name: &'static CStr,
    version: u32,
    /// The functions that it adds to a device, without the vendor's suffix.
    functions: &'static [&'static str],
}

impl Extension {
    pub fn find(offered: &'static [Extension], name: &CStr) -> Result<&'static Extension> {
        let missing =
            || Error::new(vk::Result::ERROR_EXTENSION_NOT_PRESENT, format!("the driver lacks the extension {name:?}"));
        offered.iter().find(|extension| extension.name == name).ok_or_else(missing)
    }

    /// `name` without its suffix, if this extension adds that function.
    pub fn function<'a>(&self, name: &'a str) -> Option<&'a str> {
        let vendor = self.name.to_str().ok()?.split('_').nth(1)?;
        name.strip_suffix(vendor).filter(|plain| self.functions.contains(plain))
    }

    pub fn properties(&self) -> vk::ExtensionProperties {
        vk::ExtensionProperties::default().spec_version(self.version).extension_name(self.name).expect("the name fits")
    }
}

macro_rules! extensions {
    ($($vendor:ident::$name:ident $([$($function:ident),*])?,)* $(+ $other:expr,)*) => {
        &[$(Extension {
            name: ash::$vendor::$name::NAME,
            version: ash::$vendor::$name::SPEC_VERSION,
            functions: &[$($(stringify!($function)),*)?],
        },)* $($other),*]
    };
}

pub const INSTANCE_EXTENSIONS: &[Extension] = extensions! {
    ext::debug_utils,
    khr::device_group_creation,
    khr::external_fence_capabilities,
    khr::external_memory_capabilities,
    khr::external_semaphore_capabilities,
    khr::get_physical_device_properties2,
};

/// Many are part of Vulkan 1.2, but programs still ask for them by name.
pub const DEVICE_EXTENSIONS: &[Extension] = extensions! {
    ext::_4444_formats,
    ext::descriptor_indexing,
    ext::host_query_reset [vkResetQueryPool],
    ext::image_robustness,
    ext::pipeline_creation_cache_control,
    ext::robustness2,
    ext::sampler_filter_minmax,
    ext::scalar_block_layout,
    ext::shader_atomic_float,
    ext::shader_atomic_float2,
    ext::shader_image_atomic_int64,
    ext::shader_subgroup_ballot,
    ext::shader_subgroup_vote,
    ext::subgroup_size_control,
    khr::_16bit_storage,
    khr::_8bit_storage,
    khr::bind_memory2 [vkBindBufferMemory2, vkBindImageMemory2],
    khr::buffer_device_address
        [vkGetBufferDeviceAddress, vkGetBufferOpaqueCaptureAddress, vkGetDeviceMemoryOpaqueCaptureAddress],
    khr::dedicated_allocation,
    khr::descriptor_update_template
        [vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate, vkUpdateDescriptorSetWithTemplate],
    khr::device_group [vkGetDeviceGroupPeerMemoryFeatures, vkCmdSetDeviceMask, vkCmdDispatchBase],
    khr::driver_properties,
    khr::format_feature_flags2,
    khr::get_memory_requirements2
        [vkGetBufferMemoryRequirements2, vkGetImageMemoryRequirements2, vkGetImageSparseMemoryRequirements2],
    khr::image_format_list,
    khr::maintenance1 [vkTrimCommandPool],
    khr::maintenance2,
    khr::maintenance3 [vkGetDescriptorSetLayoutSupport],
    khr::maintenance4 [
        vkGetDeviceBufferMemoryRequirements, vkGetDeviceImageMemoryRequirements,
        vkGetDeviceImageSparseMemoryRequirements
    ],
    khr::push_descriptor [vkCmdPushDescriptorSet, vkCmdPushDescriptorSetWithTemplate],
    khr::relaxed_block_layout,
    khr::sampler_mirror_clamp_to_edge,
    khr::shader_atomic_int64,
    khr::shader_expect_assume,
    khr::shader_float16_int8,
    khr::shader_float_controls,
    khr::shader_integer_dot_product,
    khr::shader_non_semantic_info,
    khr::shader_subgroup_extended_types,
    khr::shader_subgroup_rotate,
    khr::spirv_1_4,
    khr::storage_buffer_storage_class,
    khr::synchronization2
        [vkQueueSubmit2, vkCmdPipelineBarrier2, vkCmdSetEvent2, vkCmdResetEvent2, vkCmdWaitEvents2, vkCmdWriteTimestamp2],
    khr::timeline_semaphore [vkGetSemaphoreCounterValue, vkWaitSemaphores, vkSignalSemaphore],
    khr::uniform_buffer_standard_layout,
    khr::variable_pointers,
    khr::vulkan_memory_model,
    khr::workgroup_memory_explicit_layout,
    khr::zero_initialize_workgroup_memory,
    nv::compute_shader_derivatives,
    // It is newer than `ash`, and shares its features with the one before.
    + Extension { name: c"VK_KHR_compute_shader_derivatives", version: 1, functions: &[] },
};
