//! Arrays of buffers, and device addresses.

use ash::{Device, vk};

use crate::support::*;

#[test]
fn an_array_may_be_partly_bound_and_updated_after_binding() {
    let source = "#extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Y { uint y[]; };
        layout(binding = 1) buffer X { uint x[]; } all[];
        void main() {
            uint i = gl_LocalInvocationIndex, e = 17 + i % 3;
            y[i] = all[nonuniformEXT(e)].x[i / 3] + 100 * all[18].x.length();
        }";
    on_both(|gpu| unsafe {
        use vk::DescriptorBindingFlags as Flags;
        let bindings = [binding(0, STORAGE), binding(1, STORAGE).descriptor_count(40)];
        let flags =
            [Flags::empty(), Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND | Flags::VARIABLE_DESCRIPTOR_COUNT];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let info = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        let layouts = [gpu.own(gpu.create_descriptor_set_layout(&info, None), Device::destroy_descriptor_set_layout)];
        let sizes = [vk::DescriptorPoolSize { ty: STORAGE, descriptor_count: 41 }];
        let info = vk::DescriptorPoolCreateInfo::default().flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND);
        let pool = gpu.create_descriptor_pool(&info.max_sets(1).pool_sizes(&sizes), None);
        let mut counts = vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&[20]);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(gpu.own(pool, Device::destroy_descriptor_pool))
            .set_layouts(&layouts);
        let (sets, layout) =
            (gpu.allocate_descriptor_sets(&info.push_next(&mut counts)).unwrap(), gpu.layout(&layouts));
        let (pipeline, y) =
            (gpu.try_pipeline(&spirv(source), layout, &Choices::default()).unwrap(), gpu.words(&[0; 8]));

        gpu.update_descriptor_sets(&[write(sets[0], 0, STORAGE, &[y.whole()])], &[]);
        let commands = gpu.record(|commands| {
            gpu.cmd_bind_pipeline(commands, COMPUTE, pipeline);
            gpu.cmd_bind_descriptor_sets(commands, COMPUTE, layout, 0, &sets, &[]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        let parts = [&[1, 2, 3][..], &[4, 5], &[6, 7, 8, 9]].map(|words| gpu.words(words).whole());
        gpu.update_descriptor_sets(&[write(sets[0], 1, STORAGE, &parts).dst_array_element(17)], &[]);
        gpu.wait(gpu.submit(commands));
        assert_eq!(y.read(), [201, 204, 206, 202, 205, 207, 203, 200]);
    });
}

fn address(gpu: &Gpu, words: Words) -> u64 {
    unsafe { gpu.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(words.buffer)) }
}

/// Adds the words at the address that a table holds to those at a pushed one.
fn add_through(gpu: &Gpu, to: u64, from: u64) {
    let source = "#extension GL_EXT_buffer_reference : require
        layout(local_size_x = 4) in;
        layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };
        layout(binding = 0) buffer Table { Words from; };
        layout(push_constant) uniform P { Words to; };
        void main() { atomicAdd(to.v[gl_LocalInvocationIndex], from.v[gl_LocalInvocationIndex]); }";
    let (kernel, table) = (gpu.kernel(source, 1), gpu.words(&[from as u32, (from >> 32) as u32]));
    gpu.run(|commands| unsafe {
        gpu.bind(commands, kernel, &[table.whole()]);
        gpu.cmd_push_constants(commands, kernel.layout, vk::ShaderStageFlags::COMPUTE, 0, &to.to_ne_bytes());
        gpu.cmd_dispatch(commands, 1, 1, 1);
    });
}

#[test]
fn addresses_reach_buffers_that_are_not_bound() {
    on_both(|gpu| {
        let (x, y) = (gpu.words(&[1, 2, 3, 4, 5]), gpu.words(&[10; 6]));
        assert_eq!(address(gpu, x), address(gpu, x));
        add_through(gpu, address(gpu, y) + 8, address(gpu, x) + 4);
        assert_eq!(y.read(), [10, 10, 12, 13, 14, 15]);
    });
}

#[test]
fn a_stray_address_reaches_nothing() {
    on_ours(Checks::Validated, |gpu| {
        let gone = [(); 2].map(|()| address(gpu, gpu.words(&[7; 4])));
        gpu.clean_up();
        let y = gpu.words(&[10; 4]);
        let own = address(gpu, y);
        for stray in gone.into_iter().filter(|&it| it != own).chain([0, own + 16, own - 16, u64::MAX]) {
            add_through(gpu, own, stray);
            add_through(gpu, stray, own);
        }
        assert_eq!(y.read(), [10; 4]);
    });
}
