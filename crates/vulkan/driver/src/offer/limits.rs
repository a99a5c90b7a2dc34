//! The limits. Most of those of drawing are zero.

use ash::vk;

use crate::memory::ALIGNMENT;

pub const MAX_PUSH_BYTES: usize = 256;
pub const MAX_SETS: usize = 8;
pub const MAX_DESCRIPTORS: u32 = 1 << 20;
pub const MAX_PUSH_DESCRIPTORS: u32 = 256;
pub const MAX_INVOCATIONS: u32 = 1024;
pub const MIN_SUBGROUP_SIZE: u32 = 4;
pub const MAX_SUBGROUP_SIZE: u32 = 128;
pub const MAX_IMAGE_SIDE: u32 = 16384;
pub const MAX_IMAGE_LAYERS: u32 = 2048;

/// The most buffers that the compiler takes in one shader.
pub const MAX_BINDINGS: u32 = 1024;
/// The compiler takes more, but programs size their tiles by this, and those should fit a first-level cache.
const WORKGROUP_BYTES: u32 = 32 << 10;
/// Kernels need only that of a scalar. This is the least that programs expect.
const OFFSET_ALIGNMENT: u64 = 16;

pub fn limits() -> vk::PhysicalDeviceLimits {
    let one_sample = vk::SampleCountFlags::TYPE_1;
    vk::PhysicalDeviceLimits {
        max_compute_shared_memory_size: WORKGROUP_BYTES,
        max_compute_work_group_count: [i32::MAX as u32, 65535, 65535],
        max_compute_work_group_invocations: MAX_INVOCATIONS,
        max_compute_work_group_size: [MAX_INVOCATIONS; 3],
        max_push_constants_size: MAX_PUSH_BYTES as u32,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        discrete_queue_priorities: 2,

        max_memory_allocation_count: u32::MAX,
        max_uniform_buffer_range: lanelift::Buffer::MAX_BYTES as u32,
        max_storage_buffer_range: lanelift::Buffer::MAX_BYTES as u32,
        min_memory_map_alignment: ALIGNMENT as usize,
        min_texel_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_uniform_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_storage_buffer_offset_alignment: OFFSET_ALIGNMENT,
        optimal_buffer_copy_offset_alignment: OFFSET_ALIGNMENT,
        optimal_buffer_copy_row_pitch_alignment: OFFSET_ALIGNMENT,
        non_coherent_atom_size: 64,
        buffer_image_granularity: 1,

        max_bound_descriptor_sets: MAX_SETS as u32,
        max_per_stage_resources: MAX_BINDINGS,
        max_per_stage_descriptor_uniform_buffers: MAX_BINDINGS,
        max_per_stage_descriptor_storage_buffers: MAX_BINDINGS,
        max_descriptor_set_uniform_buffers: MAX_BINDINGS,
        max_descriptor_set_uniform_buffers_dynamic: MAX_BINDINGS,
        max_descriptor_set_storage_buffers: MAX_BINDINGS,
        max_descriptor_set_storage_buffers_dynamic: MAX_BINDINGS,
        // Some programs take this to bound storage buffers in every stage.
        max_fragment_combined_output_resources: MAX_BINDINGS,

        max_per_stage_descriptor_samplers: MAX_BINDINGS,
        max_per_stage_descriptor_sampled_images: MAX_BINDINGS,
        max_per_stage_descriptor_storage_images: MAX_BINDINGS,
        max_descriptor_set_samplers: MAX_BINDINGS,
        max_descriptor_set_sampled_images: MAX_BINDINGS,
        max_descriptor_set_storage_images: MAX_BINDINGS,
        max_sampler_allocation_count: u32::MAX,
        max_sampler_lod_bias: 16.0,
        // Offsets and weights are not limited. These are the figures of most devices.
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        sub_texel_precision_bits: 8,
        mipmap_precision_bits: 8,
        max_texel_buffer_elements: (lanelift::Buffer::MAX_BYTES / size_of::<[f32; 4]>()) as u32,
        max_sampler_anisotropy: 1.0,
        max_image_dimension1_d: MAX_IMAGE_SIDE,
        max_image_dimension2_d: MAX_IMAGE_SIDE,
        max_image_dimension3_d: MAX_IMAGE_SIDE,
        max_image_dimension_cube: MAX_IMAGE_SIDE,
        max_image_array_layers: MAX_IMAGE_LAYERS,
        sampled_image_color_sample_counts: one_sample,
        sampled_image_integer_sample_counts: one_sample,
        storage_image_sample_counts: one_sample,
        sampled_image_depth_sample_counts: one_sample,
        sampled_image_stencil_sample_counts: one_sample,

        // A render pass can clear its attachments.
        max_framebuffer_width: MAX_IMAGE_SIDE,
        max_framebuffer_height: MAX_IMAGE_SIDE,
        max_framebuffer_layers: MAX_IMAGE_LAYERS,
        max_color_attachments: 8,
        max_viewports: 1,
        max_viewport_dimensions: [MAX_IMAGE_SIDE; 2],
        viewport_bounds_range: [-2.0 * MAX_IMAGE_SIDE as f32, 2.0 * MAX_IMAGE_SIDE as f32 - 1.0],
        framebuffer_color_sample_counts: one_sample,
        framebuffer_depth_sample_counts: one_sample,
        framebuffer_stencil_sample_counts: one_sample,

        // A program that asks wgpu for its default limits gets no device without these, even if it never draws.
        max_fragment_output_attachments: 8,
        max_fragment_input_components: 128,
        max_vertex_output_components: 128,
        max_vertex_input_attributes: 16,
        max_vertex_input_bindings: 16,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        ..Default::default()
    }
}
