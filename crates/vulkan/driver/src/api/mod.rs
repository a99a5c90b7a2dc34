//! The entry points. Each turns handles and pointers into references, and leaves the rest to safe code.
//!
//! # Safety
//! All here rests on one contract, Vulkan's valid usage: a handle is one that the driver gave and that is not yet
//! destroyed, and a pointer points to as many initialised values as its count says, or to room for its output.
//! What only affects results, such as an offset, an index or the order of calls, is checked behind this layer.

#![allow(unsafe_code, reason = "this is the driver's C interface")]
#![allow(unsafe_op_in_unsafe_fn, reason = "every operation has the one reason above")]

mod command_buffers;
mod commands;
mod descriptors;
mod device;
mod graphics;
mod handle;
mod image_commands;
mod images;
mod instance;
mod memory;
mod physical_device;
mod pipelines;
mod pointers;
mod queries;
mod synchronisation;
mod table;

use std::sync::Arc;

use ash::vk;

use self::handle::{Dispatchable, Handle};
use crate::device::Device;
use crate::error::{Result, contain};
use crate::pool::Pool;

/// The driver takes its memory from the C library, as Vulkan allows.
type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// Does the work of a call on a device or its queue. An error or a panic becomes a message and a result code.
unsafe fn on_device(
    device: impl Handle<Object = Dispatchable<Device>>,
    work: impl FnOnce(&Device) -> Result,
) -> vk::Result {
    let device = device.get();
    device.physical.messages.conclude(contain(|| work(device)))
}

/// Does the work of a call that makes one object.
unsafe fn create<H: Handle>(
    device: vk::Device,
    out: *mut H,
    make: impl FnOnce(&Device) -> Result<H::Object>,
) -> vk::Result {
    on_device(device, |device| make(device).map(|object| out.write(H::publish(object))))
}

unsafe extern "system" fn destroy<H: Handle>(_: vk::Device, handle: H, _: Allocator) {
    handle.release();
}

/// Makes an object that holds nothing, since nothing can use it.
unsafe extern "system" fn create_inert<H: Handle<Object = ()>>(
    device: vk::Device,
    _: *const vk::BaseInStructure,
    _: Allocator,
    out: *mut H,
) -> vk::Result {
    create(device, out, |_| Ok(()))
}

/// Makes `count` objects in a pool. If that fails, every handle is null.
unsafe fn allocate<H: Handle>(
    device: vk::Device,
    pool: impl Handle<Object = Pool<H::Object>>,
    count: usize,
    out: *mut H,
    make: impl Fn(&Device, usize) -> Result<H::Object>,
) -> vk::Result {
    out.write_bytes(0, count);
    on_device(device, |device| {
        let objects = (0..count).map(|index| make(device, index).map(Arc::new)).collect::<Result<Vec<_>>>()?;
        pool.get().adopt(&objects)?;
        objects.iter().enumerate().for_each(|(index, object)| out.add(index).write(H::lend(object)));
        Ok(())
    })
}

unsafe fn free<H: Handle>(
    device: vk::Device,
    pool: impl Handle<Object = Pool<H::Object>>,
    handles: &[H],
) -> vk::Result {
    on_device(device, |_| {
        handles.iter().for_each(|handle| pool.get().free(handle.pointer().addr()));
        Ok(())
    })
}
