//! Timestamps.

use ash::vk::{self, QueryResultFlags as Flags};
use ash::{Device, khr};

use crate::support::*;

pub fn query_pool(gpu: &Gpu, ty: vk::QueryType, count: u32) -> vk::QueryPool {
    let info = vk::QueryPoolCreateInfo::default().query_type(ty).query_count(count);
    gpu.own(unsafe { gpu.create_query_pool(&info, None) }, Device::destroy_query_pool)
}

#[test]
fn timestamps_rise_and_say_whether_they_are_there() {
    on_both(|gpu| unsafe {
        let (pool, copied, large) =
            (query_pool(gpu, vk::QueryType::TIMESTAMP, 3), gpu.words(&[9; 8]), gpu.words(&[0; 1 << 16]));
        gpu.run(|commands| {
            gpu.cmd_reset_query_pool(commands, pool, 0, 3);
            gpu.cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
            gpu.cmd_fill_buffer(commands, large.buffer, 0, vk::WHOLE_SIZE, 1);
            let second = gpu.extension(khr::synchronization2::Device::new);
            second.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 1);
            gpu.cmd_copy_query_pool_results(
                commands,
                pool,
                0,
                2,
                copied.buffer,
                4,
                12,
                Flags::WAIT | Flags::WITH_AVAILABILITY,
            );
        });
        let mut results = [[7_u64; 2]; 3];
        let status = gpu.get_query_pool_results(pool, 0, &mut results, Flags::TYPE_64 | Flags::WITH_AVAILABILITY);
        let [[start, 1], [end, 1], [7, 0]] = results else { panic!("{results:?}") };
        assert!(status == Err(vk::Result::NOT_READY) && start < end && end - start < PATIENCE);
        assert_eq!(copied.read(), [9, start as u32, 1, 9, end as u32, 1, 9, 9]);

        let mut one = [0_u64];
        gpu.get_query_pool_results(pool, 1, &mut one, Flags::TYPE_64 | Flags::WAIT).unwrap();
        assert_eq!(one, [end]);
        gpu.reset_query_pool(pool, 1, 1);
        assert_eq!(gpu.get_query_pool_results(pool, 1, &mut one, Flags::TYPE_64), Err(vk::Result::NOT_READY));
    });
}
