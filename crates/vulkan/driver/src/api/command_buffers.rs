//! Command pools, and the life of a command buffer.

use std::sync::{Arc, Mutex, MutexGuard};

use ash::vk;

use super::handle::{Dispatchable, Handle};
use super::pointers::array;
use super::{Allocator, create, on_device};
use crate::lock;
use crate::messages::Messages;
use crate::pool::Pool;
use crate::recorder::Recorder;

pub struct CommandBuffer {
    messages: Arc<Messages>,
    recorder: Mutex<Recorder>,
}

impl CommandBuffer {
    pub fn recorder(&self) -> MutexGuard<'_, Recorder> {
        lock(&self.recorder)
    }

    fn reset(&self) {
        *self.recorder() = Recorder::default();
    }
}

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    _: *const vk::CommandPoolCreateInfo,
    _: Allocator,
    out: *mut vk::CommandPool,
) -> vk::Result {
    create(device, out, |_| Ok(Pool::new(usize::MAX)))
}

pub unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    _: vk::CommandPoolResetFlags,
) -> vk::Result {
    on_device(device, |_| {
        pool.get().for_each(|buffer| buffer.reset());
        Ok(())
    })
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    super::allocate(device, (*info).command_pool, (*info).command_buffer_count as usize, out, |device, _| {
        let buffer = CommandBuffer { messages: device.physical.messages.clone(), recorder: Mutex::default() };
        Ok(Dispatchable::new(buffer.into()))
    })
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    buffers: *const vk::CommandBuffer,
) {
    _ = super::free(device, pool, array(buffers, count));
}

/// Beginning and resetting both start afresh, whatever their second argument says.
pub unsafe extern "system" fn reset(buffer: vk::CommandBuffer) -> vk::Result {
    buffer.get().reset();
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn end(buffer: vk::CommandBuffer) -> vk::Result {
    let outcome = buffer.get().recorder().end();
    buffer.get().messages.conclude(outcome)
}
