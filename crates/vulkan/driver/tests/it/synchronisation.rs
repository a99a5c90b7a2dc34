//! Fences, semaphores and events.

use ash::vk::{self, PipelineStageFlags as Stages};
use ash::{Device, khr};

use crate::support::*;

pub fn semaphore(gpu: &Gpu, timeline: Option<u64>) -> vk::Semaphore {
    let ty = if timeline.is_some() { vk::SemaphoreType::TIMELINE } else { vk::SemaphoreType::BINARY };
    let mut ty = vk::SemaphoreTypeCreateInfo::default().semaphore_type(ty).initial_value(timeline.unwrap_or(0));
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut ty);
    gpu.own(unsafe { gpu.create_semaphore(&info, None) }, Device::destroy_semaphore)
}

fn event(gpu: &Gpu) -> vk::Event {
    gpu.own(unsafe { gpu.create_event(&Default::default(), None) }, Device::destroy_event)
}

#[test]
fn fences_are_waited_for_singly_or_together() {
    on_both(|gpu| unsafe {
        let info = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
        let fences = [gpu.fence(), gpu.own(gpu.create_fence(&info, None), Device::destroy_fence)];
        assert_eq!(fences.map(|fence| gpu.get_fence_status(fence)), [Ok(false), Ok(true)]);
        for timeout in [0, 1_000_000] {
            assert_eq!(gpu.wait_for_fences(&fences, true, timeout), Err(vk::Result::TIMEOUT));
            assert_eq!(gpu.wait_for_fences(&fences, false, timeout), Ok(()));
        }
        gpu.queue_submit(*gpu.queue.lock().unwrap(), &[], fences[0]).unwrap();
        gpu.wait_for_fences(&fences, true, u64::MAX).unwrap();
        gpu.reset_fences(&fences).unwrap();
        assert_eq!(fences.map(|fence| gpu.get_fence_status(fence)), [Ok(false); 2]);
    });
}

#[test]
fn work_waits_for_a_timeline_that_the_program_signals_later() {
    on_both(|gpu| unsafe {
        let (from, to, gate, done) =
            (gpu.words(&[1]), gpu.words(&[0]), [semaphore(gpu, Some(3))], [semaphore(gpu, Some(0))]);
        let commands = [gpu.record(|commands| {
            gpu.cmd_copy_buffer(commands, from.buffer, to.buffer, &[vk::BufferCopy::default().size(4)])
        })];
        let mut values =
            vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&[5]).signal_semaphore_values(&[1 << 40]);
        let batch = vk::SubmitInfo::default().wait_semaphores(&gate).wait_dst_stage_mask(&[Stages::ALL_COMMANDS]);
        let fence =
            gpu.submit_batches(&[batch.command_buffers(&commands).signal_semaphores(&done).push_next(&mut values)]);

        let (both, signal) = ([gate[0], done[0]], vk::SemaphoreSignalInfo::default().semaphore(gate[0]));
        let wait = vk::SemaphoreWaitInfo::default().semaphores(&both).values(&[4, 1 << 40]);
        gpu.signal_semaphore(&signal.value(4)).unwrap();
        assert_eq!(gpu.wait_semaphores(&wait, 20_000_000), Err(vk::Result::TIMEOUT));
        assert_eq!((gpu.get_fence_status(fence), gpu.get_semaphore_counter_value(done[0])), (Ok(false), Ok(0)));
        from.write(&[2]);
        gpu.extension(khr::timeline_semaphore::Device::new).signal_semaphore(&signal.value(5)).unwrap();
        gpu.wait_semaphores(&wait, PATIENCE).unwrap();
        assert_eq!((to.read(), gpu.get_semaphore_counter_value(done[0])), (vec![2], Ok(1 << 40)));
        while !gpu.get_fence_status(fence).unwrap() {}
    });
}

/// The layer of Vulkan 1.3.239 would itself wait for all of them, and for these very values.
#[test]
fn a_wait_for_any_timeline_ends_with_the_first() {
    on_ours(Checks::None, |gpu| unsafe {
        let both = [semaphore(gpu, Some(3)), semaphore(gpu, Some(3))];
        let any = vk::SemaphoreWaitInfo::default().flags(vk::SemaphoreWaitFlags::ANY).semaphores(&both);
        assert_eq!(gpu.wait_semaphores(&any.values(&[4, 2]), PATIENCE), Ok(()));
        assert_eq!(gpu.wait_semaphores(&any.values(&[4, 4]), 0), Err(vk::Result::TIMEOUT));
    });
}

#[test]
fn a_binary_semaphore_chains_batches_again_and_again() {
    on_both(|gpu| unsafe {
        let (kernel, x, y, link) =
            (gpu.kernel(SCALE, 2), gpu.words(&[1; 4]), gpu.words(&[0; 4]), [semaphore(gpu, None)]);
        let commands = [gpu.record(|commands| {
            gpu.bind(commands, kernel, &[x.whole(), y.whole()]);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        })];
        let plain = vk::SubmitInfo::default().command_buffers(&commands);
        let waiting = plain.wait_semaphores(&link).wait_dst_stage_mask(&[Stages::ALL_COMMANDS]);
        gpu.submit_batches(&[plain.signal_semaphores(&link), waiting.signal_semaphores(&link)]);

        let (links, buffers) = (
            [vk::SemaphoreSubmitInfo::default().semaphore(link[0]).stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)],
            [vk::CommandBufferSubmitInfo::default().command_buffer(commands[0])],
        );
        let batch = vk::SubmitInfo2::default()
            .wait_semaphore_infos(&links)
            .command_buffer_infos(&buffers)
            .signal_semaphore_infos(&links);
        let queue = gpu.get_device_queue2(&vk::DeviceQueueInfo2::default());
        gpu.extension(khr::synchronization2::Device::new).queue_submit2(queue, &[batch], vk::Fence::null()).unwrap();
        gpu.submit_batches(&[waiting]);
        gpu.queue_wait_idle(queue).unwrap();
        assert_eq!(y.read(), [8; 4]);
    });
}

#[test]
fn events_pass_between_the_program_and_the_queue() {
    on_both(|gpu| unsafe {
        let events = [(); 5].map(|()| event(gpu));
        let second = gpu.extension(khr::synchronization2::Device::new);
        events[..3].iter().for_each(|&event| gpu.set_event(event).unwrap());
        gpu.run(|commands| {
            let dependency = vk::DependencyInfo::default();
            gpu.cmd_wait_events(commands, &events[..1], Stages::HOST, Stages::ALL_COMMANDS, &[], &[], &[]);
            gpu.cmd_reset_event(commands, events[1], Stages::ALL_COMMANDS);
            second.cmd_reset_event2(commands, events[2], vk::PipelineStageFlags2::ALL_COMMANDS);
            gpu.cmd_set_event(commands, events[3], Stages::ALL_COMMANDS);
            second.cmd_set_event2(commands, events[4], &dependency);
            second.cmd_wait_events2(commands, &events[4..], &[dependency]);
            second.cmd_pipeline_barrier2(commands, &dependency);
        });
        gpu.reset_event(events[0]).unwrap();
        assert_eq!(events.map(|event| gpu.get_event_status(event).unwrap()), [false, false, false, true, true]);
    });
}

#[test]
fn the_queue_stops_at_an_event_until_it_is_set() {
    on_ours(Checks::None, |gpu| unsafe {
        let (event, words) = (event(gpu), gpu.words(&[0]));
        let fence = gpu.submit(gpu.record(|commands| {
            gpu.cmd_wait_events(commands, &[event], Stages::HOST, Stages::ALL_COMMANDS, &[], &[], &[]);
            gpu.cmd_fill_buffer(commands, words.buffer, 0, 4, 1);
        }));
        assert_eq!(
            (gpu.wait_for_fences(&[fence], true, 20_000_000), words.read()),
            (Err(vk::Result::TIMEOUT), vec![0])
        );
        gpu.set_event(event).unwrap();
        gpu.wait(fence);
        assert_eq!(words.read(), [1]);
    });
}
