//! The ways of telling a shader its buffers.

use ash::vk::{self, DescriptorType as Type};
use ash::{Device, khr};

use crate::support::*;

fn pool(gpu: &Gpu, sets: u32) -> vk::DescriptorPool {
    let types = [STORAGE, Type::UNIFORM_BUFFER, Type::STORAGE_BUFFER_DYNAMIC, Type::UNIFORM_BUFFER_DYNAMIC];
    let sizes = types.map(|ty| vk::DescriptorPoolSize { ty, descriptor_count: 16 });
    let info = vk::DescriptorPoolCreateInfo::default()
        .flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET)
        .max_sets(sets)
        .pool_sizes(&sizes);
    gpu.own(unsafe { gpu.create_descriptor_pool(&info, None) }, Device::destroy_descriptor_pool)
}

fn allocate(
    gpu: &Gpu,
    pool: vk::DescriptorPool,
    layouts: &[vk::DescriptorSetLayout],
) -> ash::prelude::VkResult<Vec<vk::DescriptorSet>> {
    unsafe {
        gpu.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts),
        )
    }
}

#[test]
fn dynamic_offsets_go_by_set_and_then_by_binding() {
    let source = "
        layout(set = 0, binding = 7) uniform A { uint a; };
        layout(set = 0, binding = 2) readonly buffer B { uint b[]; };
        layout(set = 0, binding = 4) uniform C { uint c; };
        layout(set = 1, binding = 0) buffer Y { uint y[]; };
        void main() { y[0] = a; y[1] = b[0]; y[2] = c; y[3] = b.length(); }";
    on_both(|gpu| unsafe {
        // The array at binding 3 is never used, but takes two offsets.
        let first = [
            binding(7, Type::UNIFORM_BUFFER_DYNAMIC),
            binding(2, Type::STORAGE_BUFFER_DYNAMIC),
            binding(4, Type::UNIFORM_BUFFER),
            binding(3, Type::STORAGE_BUFFER_DYNAMIC).descriptor_count(2),
        ];
        let layouts = [&first[..], &[binding(0, Type::STORAGE_BUFFER_DYNAMIC)]]
            .map(|bindings| gpu.set_layout(Default::default(), bindings));
        let (layout, sets) = (gpu.layout(&layouts), allocate(gpu, pool(gpu, 2), &layouts).unwrap());
        let pipeline = gpu.try_pipeline(&spirv(source), layout, &Choices::default()).unwrap();
        let (x, y) = (gpu.words(&(0..32).collect::<Vec<_>>()), gpu.words(&[0; 8]));
        let (input, output) = ([x.part(16, 20); 2], [y.part(0, 16)]);
        let mut writes = first
            .map(|slot| write(sets[0], slot.binding, slot.descriptor_type, &input[..slot.descriptor_count as usize]))
            .to_vec();
        writes.push(write(sets[1], 0, Type::STORAGE_BUFFER_DYNAMIC, &output));
        gpu.update_descriptor_sets(&writes, &[]);
        gpu.run(|commands| {
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            gpu.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &sets, &[16, 0, 0, 48, 16]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
            gpu.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 1, &sets[1..], &[0]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(y.read(), [16, 8, 4, 5, 16, 8, 4, 5]);
    });
}

/// A template for the two buffers of [`SCALE`], which follow 8 bytes and lie 32 apart.
fn template(gpu: &Gpu, info: vk::DescriptorUpdateTemplateCreateInfo) -> vk::DescriptorUpdateTemplate {
    let entries = [vk::DescriptorUpdateTemplateEntry::default()
        .descriptor_count(2)
        .descriptor_type(STORAGE)
        .offset(8)
        .stride(32)];
    let made = unsafe { gpu.create_descriptor_update_template(&info.descriptor_update_entries(&entries), None) };
    gpu.own(made, Device::destroy_descriptor_update_template)
}

#[repr(C)]
struct Padded(u64, vk::DescriptorBufferInfo);

#[test]
fn sets_are_written_copied_and_filled_by_template() {
    on_both(|gpu| unsafe {
        let bindings = [binding(0, STORAGE), binding(1, STORAGE)];
        let mut support = vk::DescriptorSetLayoutSupport::default();
        gpu.get_descriptor_set_layout_support(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            &mut support,
        );
        assert_eq!(support.supported, vk::TRUE);
        let set_layout = gpu.set_layout(Default::default(), &bindings);
        let (layout, sets) = (gpu.layout(&[set_layout]), allocate(gpu, pool(gpu, 3), &[set_layout; 3]).unwrap());
        let pipeline = gpu.try_pipeline(&spirv(SCALE), layout, &Choices::default()).unwrap();
        let (x, y, z) = (gpu.words(&[1, 2, 3, 4]), gpu.words(&[0; 4]), gpu.words(&[0; 4]));

        let copy = vk::CopyDescriptorSet::default().src_set(sets[0]).dst_set(sets[1]).descriptor_count(2);
        gpu.update_descriptor_sets(&[write(sets[0], 0, STORAGE, &[x.whole(), y.whole()])], &[]);
        gpu.update_descriptor_sets(&[], &[copy]);
        let template =
            template(gpu, vk::DescriptorUpdateTemplateCreateInfo::default().descriptor_set_layout(set_layout));
        gpu.update_descriptor_set_with_template(
            sets[2],
            template,
            [Padded(0, y.whole()), Padded(0, z.whole())].as_ptr().cast(),
        );
        gpu.run(|commands| {
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            gpu.push(commands, layout, 0, 0);
            for &set in &sets {
                gpu.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &[set], &[]);
                gpu.cmd_dispatch(commands, 1, 1, 1);
                gpu.barrier(commands);
            }
        });
        assert_eq!(z.read(), [8, 16, 24, 32]);
    });
}

#[test]
fn pushed_descriptors_change_one_at_a_time() {
    on_both(|gpu| unsafe {
        let (kernel, pusher) = (gpu.kernel(SCALE, 2), gpu.extension(khr::push_descriptor::Device::new));
        let (x, y, z) = (gpu.words(&[1, 2, 3, 4]), gpu.words(&[0; 4]), gpu.words(&[1; 4]));
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR);
        let template = template(gpu, info.pipeline_bind_point(COMPUTE).pipeline_layout(kernel.layout));
        gpu.run(|commands| {
            gpu.bind(commands, kernel, &[z.whole(), z.whole()]);
            let data = [Padded(0, x.whole()), Padded(0, y.whole())];
            pusher.cmd_push_descriptor_set_with_template(commands, template, kernel.layout, 0, data.as_ptr().cast());
            gpu.cmd_dispatch(commands, 1, 1, 1);
            pusher.cmd_push_descriptor_set(
                commands,
                COMPUTE,
                kernel.layout,
                0,
                &[write(Default::default(), 1, STORAGE, &[z.whole()])],
            );
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!([y.read(), z.read()], [[2, 4, 6, 8], [3, 5, 7, 9]]);
    });
}

#[test]
fn a_pool_gets_its_sets_back() {
    on_both(|gpu| unsafe {
        let (layouts, pool) = ([gpu.set_layout(Default::default(), &[binding(0, STORAGE)]); 2], pool(gpu, 2));
        let sets = allocate(gpu, pool, &layouts).unwrap();
        gpu.free_descriptor_sets(pool, &[sets[0], vk::DescriptorSet::null()]).unwrap();
        allocate(gpu, pool, &layouts[..1]).unwrap();
        gpu.reset_descriptor_pool(pool, Default::default()).unwrap();
        allocate(gpu, pool, &layouts).unwrap();
    });
    on_ours(Checks::None, |gpu| {
        let (layouts, pool) = ([gpu.set_layout(Default::default(), &[binding(0, STORAGE)]); 3], pool(gpu, 2));
        assert_eq!(allocate(gpu, pool, &layouts), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
        allocate(gpu, pool, &layouts[..2]).unwrap();
    });
}
