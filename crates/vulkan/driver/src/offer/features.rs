//! The features. Every structure of them is a header and then a row of booleans.

use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};

use crate::error::{Error, Result};

const HEADER_BYTES: usize = size_of::<vk::BaseOutStructure>();

pub struct Features {
    name: &'static str,
    ty: vk::StructureType,
    /// The offset after its last boolean, and those of the booleans that are true.
    end: usize,
    offered: &'static [usize],
}

impl Features {
    pub fn of(ty: vk::StructureType) -> Option<&'static Features> {
        STRUCTURES.iter().find(|features| features.ty == ty)
    }

    /// Those of Vulkan 1.0.
    pub fn core() -> &'static Features {
        &STRUCTURES[0]
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = vk::Bool32> {
        (HEADER_BYTES..self.end).step_by(size_of::<vk::Bool32>()).map(|offset| self.offered.contains(&offset).into())
    }

    pub fn check(&self, wanted: &[vk::Bool32]) -> Result {
        let lacking = self.values().zip(wanted).position(|(offered, &wanted)| wanted != 0 && offered == 0);
        let Some(index) = lacking else { return Ok(()) };
        let message = format!("the driver lacks feature {} of Vk{}, counting from 1", index + 1, self.name);
        Err(Error::new(vk::Result::ERROR_FEATURE_NOT_PRESENT, message))
    }
}

macro_rules! structures {
    ($($name:ident { $($($field:ident).+),* $(,)? })*) => {
        &[$(Features {
            name: stringify!($name),
            ty: vk::$name::STRUCTURE_TYPE,
            end: offset_of!(vk::$name<'static>, _marker),
            offered: &[$(offset_of!(vk::$name<'static>, $($field).+)),*],
        }),*]
    };
}

/// Each structure of Vulkan 1.2 and of the extensions, with the features that are offered.
const STRUCTURES: &[Features] = structures! {
    PhysicalDeviceFeatures2 {
        features.robust_buffer_access, features.shader_float64, features.shader_int16, features.shader_int64,
        features.image_cube_array, features.shader_image_gather_extended,
        features.shader_storage_image_extended_formats, features.shader_storage_image_read_without_format,
        features.shader_storage_image_write_without_format,
        features.shader_uniform_buffer_array_dynamic_indexing, features.shader_storage_buffer_array_dynamic_indexing,
        features.shader_sampled_image_array_dynamic_indexing, features.shader_storage_image_array_dynamic_indexing,
    }
    PhysicalDeviceVulkan11Features {
        storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16,
        variable_pointers_storage_buffer, variable_pointers,
    }
    PhysicalDeviceVulkan12Features {
        storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8,
        shader_buffer_int64_atomics, shader_shared_int64_atomics, shader_float16, shader_int8, scalar_block_layout,
        uniform_buffer_standard_layout, shader_subgroup_extended_types, host_query_reset, timeline_semaphore,
        vulkan_memory_model, vulkan_memory_model_device_scope, vulkan_memory_model_availability_visibility_chains,
        subgroup_broadcast_dynamic_id, buffer_device_address, sampler_mirror_clamp_to_edge, sampler_filter_minmax,
        shader_uniform_texel_buffer_array_dynamic_indexing, shader_storage_texel_buffer_array_dynamic_indexing,
        shader_uniform_buffer_array_non_uniform_indexing, shader_storage_buffer_array_non_uniform_indexing,
        shader_sampled_image_array_non_uniform_indexing, shader_storage_image_array_non_uniform_indexing,
        shader_uniform_texel_buffer_array_non_uniform_indexing, shader_storage_texel_buffer_array_non_uniform_indexing,
        descriptor_binding_uniform_buffer_update_after_bind, descriptor_binding_storage_buffer_update_after_bind,
        descriptor_binding_sampled_image_update_after_bind, descriptor_binding_storage_image_update_after_bind,
        descriptor_binding_uniform_texel_buffer_update_after_bind,
        descriptor_binding_storage_texel_buffer_update_after_bind, descriptor_binding_update_unused_while_pending,
        descriptor_binding_partially_bound, descriptor_binding_variable_descriptor_count, runtime_descriptor_array,
    }

    PhysicalDevice16BitStorageFeatures {
        storage_buffer16_bit_access, uniform_and_storage_buffer16_bit_access, storage_push_constant16,
    }
    PhysicalDevice8BitStorageFeatures {
        storage_buffer8_bit_access, uniform_and_storage_buffer8_bit_access, storage_push_constant8,
    }
    PhysicalDeviceBufferDeviceAddressFeatures { buffer_device_address }
    PhysicalDeviceDescriptorIndexingFeatures {
        shader_uniform_texel_buffer_array_dynamic_indexing, shader_storage_texel_buffer_array_dynamic_indexing,
        shader_uniform_buffer_array_non_uniform_indexing, shader_storage_buffer_array_non_uniform_indexing,
        shader_sampled_image_array_non_uniform_indexing, shader_storage_image_array_non_uniform_indexing,
        shader_uniform_texel_buffer_array_non_uniform_indexing, shader_storage_texel_buffer_array_non_uniform_indexing,
        descriptor_binding_uniform_buffer_update_after_bind, descriptor_binding_storage_buffer_update_after_bind,
        descriptor_binding_sampled_image_update_after_bind, descriptor_binding_storage_image_update_after_bind,
        descriptor_binding_uniform_texel_buffer_update_after_bind,
        descriptor_binding_storage_texel_buffer_update_after_bind, descriptor_binding_update_unused_while_pending,
        descriptor_binding_partially_bound, descriptor_binding_variable_descriptor_count, runtime_descriptor_array,
    }
    PhysicalDeviceHostQueryResetFeatures { host_query_reset }
    PhysicalDeviceImagelessFramebufferFeatures {}
    PhysicalDeviceMultiviewFeatures {}
    PhysicalDeviceProtectedMemoryFeatures {}
    PhysicalDeviceSamplerYcbcrConversionFeatures {}
    PhysicalDeviceScalarBlockLayoutFeatures { scalar_block_layout }
    PhysicalDeviceSeparateDepthStencilLayoutsFeatures {}
    PhysicalDeviceShaderAtomicInt64Features { shader_buffer_int64_atomics, shader_shared_int64_atomics }
    PhysicalDeviceShaderDrawParametersFeatures {}
    PhysicalDeviceShaderFloat16Int8Features { shader_float16, shader_int8 }
    PhysicalDeviceShaderSubgroupExtendedTypesFeatures { shader_subgroup_extended_types }
    PhysicalDeviceTimelineSemaphoreFeatures { timeline_semaphore }
    PhysicalDeviceUniformBufferStandardLayoutFeatures { uniform_buffer_standard_layout }
    PhysicalDeviceVariablePointersFeatures { variable_pointers_storage_buffer, variable_pointers }
    PhysicalDeviceVulkanMemoryModelFeatures {
        vulkan_memory_model, vulkan_memory_model_device_scope, vulkan_memory_model_availability_visibility_chains,
    }

    PhysicalDevice4444FormatsFeaturesEXT { format_a4r4g4b4, format_a4b4g4r4 }
    PhysicalDeviceComputeShaderDerivativesFeaturesNV { compute_derivative_group_quads, compute_derivative_group_linear }
    PhysicalDeviceImageRobustnessFeatures { robust_image_access }
    PhysicalDeviceMaintenance4Features { maintenance4 }
    PhysicalDevicePipelineCreationCacheControlFeatures { pipeline_creation_cache_control }
    PhysicalDeviceRobustness2FeaturesEXT { robust_buffer_access2, robust_image_access2, null_descriptor }
    PhysicalDeviceShaderAtomicFloatFeaturesEXT {
        shader_buffer_float32_atomics, shader_buffer_float32_atomic_add, shader_buffer_float64_atomics,
        shader_buffer_float64_atomic_add, shader_shared_float32_atomics, shader_shared_float32_atomic_add,
        shader_shared_float64_atomics, shader_shared_float64_atomic_add, shader_image_float32_atomics,
        shader_image_float32_atomic_add,
    }
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT {
        shader_buffer_float16_atomics, shader_buffer_float16_atomic_add, shader_buffer_float16_atomic_min_max,
        shader_buffer_float32_atomic_min_max, shader_buffer_float64_atomic_min_max, shader_shared_float16_atomics,
        shader_shared_float16_atomic_add, shader_shared_float16_atomic_min_max, shader_shared_float32_atomic_min_max,
        shader_shared_float64_atomic_min_max, shader_image_float32_atomic_min_max,
    }
    PhysicalDeviceShaderImageAtomicInt64FeaturesEXT { shader_image_int64_atomics }
    PhysicalDeviceShaderExpectAssumeFeaturesKHR { shader_expect_assume }
    PhysicalDeviceShaderIntegerDotProductFeatures { shader_integer_dot_product }
    PhysicalDeviceShaderSubgroupRotateFeaturesKHR { shader_subgroup_rotate, shader_subgroup_rotate_clustered }
    PhysicalDeviceSubgroupSizeControlFeatures { subgroup_size_control, compute_full_subgroups }
    PhysicalDeviceSynchronization2Features { synchronization2 }
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR {
        workgroup_memory_explicit_layout, workgroup_memory_explicit_layout_scalar_block_layout,
        workgroup_memory_explicit_layout8_bit_access, workgroup_memory_explicit_layout16_bit_access,
    }
    PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures { shader_zero_initialize_workgroup_memory }
};
