//! Memory, copies and the life of command buffers.

use ash::{khr, vk};

use crate::support::*;

#[test]
fn copies_fills_and_updates_touch_only_their_ranges() {
    on_both(|gpu| unsafe {
        let (from, to) = (gpu.words(&[0x0403_0201, 2, 3, 4]), gpu.words(&[9; 10]));
        gpu.run(|commands| {
            gpu.cmd_fill_buffer(commands, to.buffer, 32, vk::WHOLE_SIZE, 7);
            gpu.cmd_fill_buffer(commands, to.buffer, 16, 4, 0x0102_0304);
            gpu.cmd_update_buffer(commands, to.buffer, 24, &[6, 0, 0, 0]);
            let regions = [(8, 8, 8), (1, 1, 2)].map(|(src_offset, dst_offset, size)| vk::BufferCopy {
                src_offset,
                dst_offset,
                size,
            });
            gpu.cmd_copy_buffer(commands, from.buffer, to.buffer, &regions);
        });
        assert_eq!(to.read(), [0x0003_0209, 9, 3, 4, 0x0102_0304, 9, 6, 9, 7, 7]);
    });
}

#[test]
fn buffers_share_memory_at_offsets() {
    on_both(|gpu| unsafe {
        let (memory, buffers) = (gpu.memory(1024), [gpu.bare_buffer(10), gpu.bare_buffer(512)]);
        let mut dedicated = vk::MemoryDedicatedRequirements::default().requires_dedicated_allocation(true);
        let mut needs = vk::MemoryRequirements2::default().push_next(&mut dedicated);
        gpu.get_buffer_memory_requirements2(
            &vk::BufferMemoryRequirementsInfo2::default().buffer(buffers[1]),
            &mut needs,
        );
        let mut ahead = vk::MemoryRequirements2::default();
        let info = vk::BufferCreateInfo::default().size(512).usage(vk::BufferUsageFlags::TRANSFER_DST);
        let info = vk::DeviceBufferMemoryRequirements::default().create_info(&info);
        gpu.extension(khr::maintenance4::Device::new).get_device_buffer_memory_requirements(&info, &mut ahead);
        assert_eq!([needs.memory_requirements.size, ahead.memory_requirements.size], [512; 2]);
        assert_eq!(dedicated.requires_dedicated_allocation, vk::FALSE);

        let bind = |index: usize, offset| {
            vk::BindBufferMemoryInfo::default().buffer(buffers[index]).memory(memory).memory_offset(offset)
        };
        gpu.bind_buffer_memory2(&[bind(0, 512), bind(1, 256)]).unwrap();
        let words = gpu.map_memory(memory, 512, 512, Default::default()).unwrap().cast::<[u32; 3]>();
        let ranges = [vk::MappedMemoryRange::default().memory(memory).offset(512).size(512)];
        words.write([1; 3]);
        gpu.flush_mapped_memory_ranges(&ranges).unwrap();
        gpu.run(|commands| {
            // This stops at the last whole word.
            gpu.cmd_fill_buffer(commands, buffers[0], 0, vk::WHOLE_SIZE, u32::MAX);
            gpu.barrier(commands);
            gpu.cmd_fill_buffer(commands, buffers[1], 256, 4, 5);
        });
        gpu.invalidate_mapped_memory_ranges(&ranges).unwrap();
        assert_eq!(words.read(), [5, u32::MAX, 1]);
        gpu.unmap_memory(memory);
    });
}

#[test]
fn secondary_command_buffers_run_in_place_with_their_own_state() {
    on_both(|gpu| unsafe {
        let (kernel, x, y) = (gpu.kernel(SCALE, 2), gpu.words(&[1, 2, 3, 4]), gpu.words(&[0; 4]));
        let add = |commands, addend| {
            gpu.bind(commands, kernel, &[x.whole(), y.whole()]);
            gpu.push(commands, kernel.layout, 0, addend);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        };
        let secondary = gpu.command_buffer(gpu.command_pool(), vk::CommandBufferLevel::SECONDARY);
        gpu.record_into(secondary, |commands| add(commands, 100)).unwrap();
        gpu.run(|commands| {
            gpu.cmd_set_device_mask(commands, 1);
            gpu.cmd_fill_buffer(commands, y.buffer, 0, 16, 1000);
            gpu.barrier(commands);
            gpu.cmd_execute_commands(commands, &[secondary, secondary]);
            add(commands, 10);
        });
        assert_eq!(y.read(), [1216, 1222, 1228, 1234]);
    });
}

#[test]
fn a_command_buffer_runs_again_until_it_is_reset() {
    on_both(|gpu| unsafe {
        let (pool, words) = (gpu.command_pool(), gpu.words(&[0; 3]));
        let commands = gpu.command_buffer(pool, vk::CommandBufferLevel::PRIMARY);
        for round in 0..3 {
            gpu.record_into(commands, |commands| gpu.cmd_fill_buffer(commands, words.buffer, 4 * round as u64, 4, 1))
                .unwrap();
            for _ in 0..2 {
                words.write(&[0; 3]);
                gpu.wait(gpu.submit(commands));
                assert_eq!(words.read(), [0, 1, 2].map(|index| u32::from(index == round)));
            }
            match round {
                0 => gpu.reset_command_buffer(commands, Default::default()).unwrap(),
                _ => gpu.reset_command_pool(pool, vk::CommandPoolResetFlags::RELEASE_RESOURCES).unwrap(),
            }
        }
        gpu.free_command_buffers(pool, &[vk::CommandBuffer::null(), commands]);
        gpu.trim_command_pool(pool, Default::default());
    });
}
