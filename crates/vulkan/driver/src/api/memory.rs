//! Memory and buffers.

use std::ffi::c_void;

use ash::vk;

use super::handle::Handle;
use super::pointers::{array, chain};
use super::{Allocator, create, on_device};
use crate::memory::{self, Buffer, Memory};

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo,
    _: Allocator,
    out: *mut vk::DeviceMemory,
) -> vk::Result {
    create(device, out, |device| Memory::allocate(&device.physical.heap, (*info).allocation_size))
}

pub unsafe extern "system" fn map(
    device: vk::Device,
    memory: vk::DeviceMemory,
    offset: u64,
    _: u64,
    _: vk::MemoryMapFlags,
    out: *mut *mut c_void,
) -> vk::Result {
    on_device(device, |_| memory.get().map(offset).map(|address| out.write(address.cast())))
}

pub unsafe extern "system" fn commitment(_: vk::Device, memory: vk::DeviceMemory, out: *mut u64) {
    out.write(memory.get().bytes());
}

pub unsafe extern "system" fn peer_features(
    _: vk::Device,
    _: u32,
    _: u32,
    _: u32,
    out: *mut vk::PeerMemoryFeatureFlags,
) {
    use vk::PeerMemoryFeatureFlags as Flags;
    out.write(Flags::COPY_SRC | Flags::COPY_DST | Flags::GENERIC_SRC | Flags::GENERIC_DST);
}

pub unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: *const vk::BufferCreateInfo,
    _: Allocator,
    out: *mut vk::Buffer,
) -> vk::Result {
    create(device, out, |device| Buffer::new(&device.physical.heap, (*info).size))
}

pub unsafe fn write_requirements(out: *mut vk::MemoryRequirements2, requirements: vk::MemoryRequirements) {
    (*out).memory_requirements = requirements;
    chain(out).for_each(|link| link.fill(vk::MemoryDedicatedRequirements::default()));
}

pub unsafe extern "system" fn requirements(_: vk::Device, buffer: vk::Buffer, out: *mut vk::MemoryRequirements) {
    out.write(buffer.get().requirements());
}

pub unsafe extern "system" fn requirements2(
    _: vk::Device,
    info: *const vk::BufferMemoryRequirementsInfo2,
    out: *mut vk::MemoryRequirements2,
) {
    write_requirements(out, (*info).buffer.get().requirements());
}

pub unsafe extern "system" fn requirements_ahead(
    _: vk::Device,
    info: *const vk::DeviceBufferMemoryRequirements,
    out: *mut vk::MemoryRequirements2,
) {
    write_requirements(out, memory::requirements((*(*info).p_create_info).size));
}

pub unsafe extern "system" fn bind(
    device: vk::Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    offset: u64,
) -> vk::Result {
    on_device(device, |_| buffer.get().bind(&memory.share(), offset))
}

pub unsafe extern "system" fn bind2(
    device: vk::Device,
    count: u32,
    infos: *const vk::BindBufferMemoryInfo,
) -> vk::Result {
    on_device(device, |_| {
        array(infos, count).iter().try_for_each(|info| info.buffer.get().bind(&info.memory.share(), info.memory_offset))
    })
}

pub unsafe extern "system" fn address(device: vk::Device, info: *const vk::BufferDeviceAddressInfo) -> u64 {
    let (device, buffer) = (device.get(), (*info).buffer.get());
    let (bytes, most) = (buffer.requirements().size, lanelift::Buffer::MAX_BYTES as u64);
    if bytes > most {
        let message = format!("addresses reach only the first {most} bytes of a buffer of {bytes}");
        device.physical.messages.send(vk::DebugUtilsMessageSeverityFlagsEXT::WARNING, &message);
    }
    buffer.address(&device.ranges)
}

/// Addresses cannot be captured and replayed.
pub extern "system" fn no_address() -> u64 {
    0
}
