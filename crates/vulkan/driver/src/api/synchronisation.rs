//! Fences, events and semaphores.

use ash::vk;

use super::commands::push;
use super::handle::Handle;
use super::pointers::{array, find};
use super::{Allocator, create, on_device};
use crate::command::Command;
use crate::device::Device;
use crate::error::Result;
use crate::signal::{Semaphore, Signal};

/// Waits until all of the signals, or any, have reached their values.
fn wait(device: &Device, goals: &[(&Signal, u64)], needs_all: bool, timeout: u64) -> Result {
    let Some((first, _)) = goals.first() else { return Ok(()) };
    let is_reached = |(signal, value): &(&Signal, u64)| signal.value() >= *value;
    let is_ready = || if needs_all { goals.iter().all(is_reached) } else { goals.iter().any(is_reached) };
    device.signals.wait_for_program(first, timeout, is_ready)
}

/// One of two result codes, by whether a fence or an event is set.
unsafe fn status(
    device: vk::Device,
    signal: impl Handle<Object = Signal>,
    set: vk::Result,
    unset: vk::Result,
) -> vk::Result {
    on_device(device, |device| {
        let signal = signal.get();
        Err(if device.signals.poll(signal, || signal.is_set())? { set } else { unset }.into())
    })
}

pub unsafe extern "system" fn create_fence(
    device: vk::Device,
    info: *const vk::FenceCreateInfo,
    _: Allocator,
    out: *mut vk::Fence,
) -> vk::Result {
    create(device, out, |_| Ok(Signal::new((*info).flags.contains(vk::FenceCreateFlags::SIGNALED).into())))
}

pub unsafe extern "system" fn reset_fences(device: vk::Device, count: u32, fences: *const vk::Fence) -> vk::Result {
    on_device(device, |_| {
        array(fences, count).iter().for_each(|fence| fence.get().reset());
        Ok(())
    })
}

pub unsafe extern "system" fn fence_status(device: vk::Device, fence: vk::Fence) -> vk::Result {
    status(device, fence, vk::Result::SUCCESS, vk::Result::NOT_READY)
}

pub unsafe extern "system" fn wait_for_fences(
    device: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    needs_all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    on_device(device, |device| {
        let goals: Vec<_> = array(fences, count).iter().map(|fence| (fence.get(), 1)).collect();
        wait(device, &goals, needs_all != vk::FALSE, timeout)
    })
}

pub unsafe extern "system" fn create_semaphore(
    device: vk::Device,
    info: *const vk::SemaphoreCreateInfo,
    _: Allocator,
    out: *mut vk::Semaphore,
) -> vk::Result {
    let timeline = find::<vk::SemaphoreTypeCreateInfo>((*info).p_next)
        .filter(|ty| ty.semaphore_type == vk::SemaphoreType::TIMELINE);
    create(device, out, |_| Ok(Semaphore::new(timeline.map(|timeline| timeline.initial_value))))
}

pub unsafe extern "system" fn counter(device: vk::Device, semaphore: vk::Semaphore, out: *mut u64) -> vk::Result {
    on_device(device, |device| device.signals.poll_counter(semaphore.get()).map(|value| out.write(value)))
}

pub unsafe extern "system" fn wait_for_semaphores(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    let vk::SemaphoreWaitInfo { flags, semaphore_count, p_semaphores, p_values, .. } = *info;
    on_device(device, |device| {
        let signals = array(p_semaphores, semaphore_count).iter().map(|semaphore| &*semaphore.get().signal);
        let goals: Vec<_> = signals.zip(array(p_values, semaphore_count).iter().copied()).collect();
        wait(device, &goals, !flags.contains(vk::SemaphoreWaitFlags::ANY), timeout)
    })
}

pub unsafe extern "system" fn signal(device: vk::Device, info: *const vk::SemaphoreSignalInfo) -> vk::Result {
    on_device(device, |device| {
        device.signals.set(&(*info).semaphore.get().signal, (*info).value);
        Ok(())
    })
}

pub unsafe extern "system" fn create_event(
    device: vk::Device,
    _: *const vk::EventCreateInfo,
    _: Allocator,
    out: *mut vk::Event,
) -> vk::Result {
    create(device, out, |_| Ok(Signal::default()))
}

pub unsafe extern "system" fn event_status(device: vk::Device, event: vk::Event) -> vk::Result {
    status(device, event, vk::Result::EVENT_SET, vk::Result::EVENT_RESET)
}

pub unsafe extern "system" fn set_event<const VALUE: u64>(device: vk::Device, event: vk::Event) -> vk::Result {
    on_device(device, |device| {
        device.signals.set(event.get(), VALUE);
        Ok(())
    })
}

/// Commands run in order, so the stages do not matter.
pub unsafe extern "system" fn record_event<const VALUE: u64>(buffer: vk::CommandBuffer, event: vk::Event) {
    push(buffer, || Command::Set(event.share(), VALUE));
}

pub unsafe extern "system" fn record_wait(
    buffer: vk::CommandBuffer,
    count: u32,
    events: *const vk::Event,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: u32,
    _: *const vk::MemoryBarrier,
    _: u32,
    _: *const vk::BufferMemoryBarrier,
    _: u32,
    _: *const vk::ImageMemoryBarrier,
) {
    record_wait2(buffer, count, events, std::ptr::null());
}

pub unsafe extern "system" fn record_wait2(
    buffer: vk::CommandBuffer,
    count: u32,
    events: *const vk::Event,
    _: *const vk::DependencyInfo,
) {
    array(events, count).iter().for_each(|event| push(buffer, || Command::Wait(event.share(), 1)));
}
