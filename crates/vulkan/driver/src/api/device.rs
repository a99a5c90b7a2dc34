//! Devices and their queue.

use ash::vk;

use super::handle::{Dispatchable, Handle};
use super::instance::find_extensions;
use super::pointers::{array, chain, find};
use super::{Allocator, on_device};
use crate::device::Device;
use crate::error::{Error, Result, contain};
use crate::offer::DEVICE_EXTENSIONS;
use crate::offer::features::Features;
use crate::queue::Submission;

pub unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo,
    _: Allocator,
    out: *mut vk::Device,
) -> vk::Result {
    let (physical, info) = (physical.get(), &*info);
    physical.messages.conclude(contain(|| {
        let names = array(info.pp_enabled_extension_names, info.enabled_extension_count);
        let extensions = find_extensions(DEVICE_EXTENSIONS, names)?;
        let check = |features: &Features, wanted| features.check(array(wanted, features.values().len() as u32));
        check(Features::core(), info.p_enabled_features.cast())?;
        for link in chain(info.p_next) {
            Features::of(link.ty()).map_or(Ok(()), |features| check(features, link.body()))?;
        }
        let queues = array(info.p_queue_create_infos, info.queue_create_info_count);
        if queues.iter().any(|queues| queues.queue_family_index != 0 || queues.queue_count > 1) {
            return Err(Error::new(vk::Result::ERROR_INITIALIZATION_FAILED, "the device has one queue, in family 0"));
        }
        out.write(Handle::publish(Dispatchable::with_child(Device::new(physical.object.clone(), extensions)?)));
        Ok(())
    }))
}

pub unsafe extern "system" fn destroy(device: vk::Device, _: Allocator) {
    device.release();
}

pub unsafe extern "system" fn queue(device: vk::Device, _: u32, _: u32, out: *mut vk::Queue) {
    out.write(device.get().child());
}

pub unsafe extern "system" fn queue2(device: vk::Device, info: *const vk::DeviceQueueInfo2, out: *mut vk::Queue) {
    out.write(if (*info).flags.is_empty() { device.get().child() } else { vk::Queue::null() });
}

pub unsafe extern "system" fn wait_idle(device: impl Handle<Object = Dispatchable<Device>>) -> vk::Result {
    on_device(device, |device| device.queue.wait_idle())
}

unsafe fn submit_each<Batch>(
    queue: vk::Queue,
    batches: &[Batch],
    fence: vk::Fence,
    add: impl Fn(&mut Submission, &Batch) -> Result,
) -> vk::Result {
    on_device(queue, |device| {
        let mut submission = Submission::default();
        batches.iter().try_for_each(|batch| add(&mut submission, batch))?;
        device.queue.submit(submission, fence.share_unless_null())
    })
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    submit_each(queue, array(batches, count), fence, |submission, batch| {
        let timeline: vk::TimelineSemaphoreSubmitInfo = find(batch.p_next).copied().unwrap_or_default();
        let values = |first, count| array(first, count).iter().copied().chain(std::iter::repeat(0));
        let waits = array(batch.p_wait_semaphores, batch.wait_semaphore_count).iter();
        for (semaphore, value) in
            waits.zip(values(timeline.p_wait_semaphore_values, timeline.wait_semaphore_value_count))
        {
            submission.wait_for(semaphore.get(), value);
        }
        for buffer in array(batch.p_command_buffers, batch.command_buffer_count) {
            submission.run(buffer.get().recorder().finished()?);
        }
        let signals = array(batch.p_signal_semaphores, batch.signal_semaphore_count).iter();
        for (semaphore, value) in
            signals.zip(values(timeline.p_signal_semaphore_values, timeline.signal_semaphore_value_count))
        {
            submission.signal(semaphore.get(), value);
        }
        Ok(())
    })
}

pub unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> vk::Result {
    submit_each(queue, array(batches, count), fence, |submission, batch| {
        for wait in array(batch.p_wait_semaphore_infos, batch.wait_semaphore_info_count) {
            submission.wait_for(wait.semaphore.get(), wait.value);
        }
        for info in array(batch.p_command_buffer_infos, batch.command_buffer_info_count) {
            submission.run(info.command_buffer.get().recorder().finished()?);
        }
        for signal in array(batch.p_signal_semaphore_infos, batch.signal_semaphore_info_count) {
            submission.signal(signal.semaphore.get(), signal.value);
        }
        Ok(())
    })
}

pub unsafe extern "system" fn bind_sparse(
    queue: vk::Queue,
    _: u32,
    _: *const vk::BindSparseInfo,
    _: vk::Fence,
) -> vk::Result {
    on_device(queue, |_| Err(Error::refusal("the queue cannot bind sparse memory")))
}
