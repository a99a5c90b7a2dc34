//! The features that shaders are offered.

use ash::vk;

use crate::support::*;

#[test]
fn narrow_and_wide_types_are_stored_and_computed() {
    let source = "
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer Y { i8vec4 bytes; f16vec2 halves; uint64_t wide; double real; };
        void main() { bytes = bytes.wzyx + int8_t(1); halves *= 2.0hf; wide *= 3ul; real = double(wide >> 32); }";
    on_both(|gpu| {
        let y = gpu.words(&[0xff03_0201, 0x3c00_4000, 0x8000_0000, 0, 0, 0]);
        gpu.dispatch(gpu.kernel(source, 1), &[y.whole()], 1);
        assert_eq!(y.read(), [0x0203_0400, 0x4000_4400, 0x8000_0000, 1, 0, 0x3ff0_0000]);
    });
}

#[test]
fn atomics_and_dot_products_add_up() {
    let source = r#"
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_shader_atomic_float : require
        #extension GL_EXT_spirv_intrinsics : require
        spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
        int packed_dot(int x, int y, spirv_literal int format);
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Y { uint64_t wide; float real; int sum; int bytes; };
        void main() { atomicAdd(wide, 1ul << 31); atomicAdd(real, 0.5); atomicAdd(sum, packed_dot(bytes, 0x01010203, 0)); }"#;
    on_both(|gpu| {
        let y = gpu.words(&[0, 0, 0, 0, 0x0001_ff02]);
        gpu.dispatch(gpu.kernel(source, 1), &[y.whole()], 1000);
        assert_eq!(y.read()[..4], [0, 16_000, 16_000_f32.to_bits(), 5 * 32_000]);
    });
}

#[test]
fn subgroups_have_the_size_that_is_reported_or_required() {
    let source = "
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer Y { uint y[]; };
        void main() { y[gl_LocalInvocationIndex] = 1000 * subgroupAdd(1) + gl_SubgroupSize; }";
    on_both(|gpu| {
        let (mut usual, mut sizes) = (
            vk::PhysicalDeviceSubgroupProperties::default(),
            vk::PhysicalDeviceSubgroupSizeControlProperties::default(),
        );
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut usual).push_next(&mut sizes);
        unsafe { gpu.session.instance.get_physical_device_properties2(gpu.physical, &mut properties) };
        for subgroup_size in [None, Some(sizes.min_subgroup_size), Some(sizes.max_subgroup_size)] {
            let y = gpu.words(&[0; 128]);
            gpu.dispatch(gpu.kernel_with(source, 1, &Choices { subgroup_size, ..Choices::default() }), &[y.whole()], 1);
            assert_eq!(y.read(), [1001 * subgroup_size.unwrap_or(usual.subgroup_size); 128]);
        }
    });
}

#[test]
fn accesses_past_a_range_or_to_a_null_buffer_read_zero_and_write_nothing() {
    on_both(|gpu| {
        let (kernel, x, y) = (gpu.kernel(SCALE, 2), gpu.words(&[1; 12]), gpu.words(&[5; 12]));
        gpu.dispatch(kernel, &[x.part(0, 16), y.part(0, 32)], 3);
        gpu.dispatch(kernel, &[vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE), y.whole()], 3);
        gpu.dispatch(kernel, &[x.part(16, 16), y.part(32, 8)], 3);
        assert_eq!(y.read(), [7, 7, 7, 7, 5, 5, 5, 5, 7, 7, 5, 5]);
    });
}

#[test]
fn no_kernel_sees_the_workgroup_memory_of_another() {
    let source = |body: &str| {
        format!(
            "
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Y {{ uint y[]; }};
        shared uint tile[64];
        void main() {{ uint i = gl_LocalInvocationIndex; {body} barrier(); y[i] = tile[y[i] % 64]; }}"
        )
    };
    on_ours(Checks::Validated, |gpu| {
        let (secrets, seen) = (gpu.words(&[0x5ec; 64]), gpu.words(&(0..64).collect::<Vec<_>>()));
        gpu.dispatch(gpu.kernel(&source("tile[y[i] % 64 ^ i] = y[i];"), 1), &[secrets.whole()], 1);
        gpu.dispatch(gpu.kernel(&source("if (y[i] > 64) tile[y[i] % 64] = 1;"), 1), &[seen.whole()], 1);
        assert_eq!((secrets.read(), seen.read()), (vec![0x5ec; 64], vec![0; 64]));
    });
}
