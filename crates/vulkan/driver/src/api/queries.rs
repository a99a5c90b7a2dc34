//! Query pools.

use std::ffi::c_void;

use ash::vk;

use super::commands::push;
use super::handle::Handle;
use super::{Allocator, create, on_device};
use crate::command::Command;
use crate::error::Error;
use crate::query::{QueryPool, Reading};

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::QueryPoolCreateInfo,
    _: Allocator,
    out: *mut vk::QueryPool,
) -> vk::Result {
    create(device, out, |_| match (*info).query_type {
        vk::QueryType::TIMESTAMP | vk::QueryType::OCCLUSION => QueryPool::new((*info).query_count),
        _ => Err(Error::refusal("the driver gathers no statistics\n  help: use timestamp queries")),
    })
}

pub unsafe extern "system" fn reset(device: vk::Device, pool: vk::QueryPool, first: u32, count: u32) {
    _ = on_device(device, |_| pool.get().reset(first, count));
}

pub unsafe extern "system" fn results(
    device: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    out: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    let write = |at: u64, number: &[u8]| {
        if (at as usize).saturating_add(number.len()) <= size {
            out.cast::<u8>().add(at as usize).copy_from_nonoverlapping(number.as_ptr(), number.len());
        }
    };
    on_device(device, |device| {
        let are_ready = pool.get().read(&device.signals, Reading { first, count, stride, flags }, write)?;
        if are_ready { Ok(()) } else { Err(vk::Result::NOT_READY.into()) }
    })
}

pub unsafe extern "system" fn record_reset(buffer: vk::CommandBuffer, pool: vk::QueryPool, first: u32, count: u32) {
    push(buffer, || Command::ResetQueries { pool: pool.share(), first, count });
}

pub unsafe extern "system" fn record_timestamp<Stage>(
    buffer: vk::CommandBuffer,
    _: Stage,
    pool: vk::QueryPool,
    query: u32,
) {
    push(buffer, || Command::Timestamp { pool: pool.share(), query });
}

pub unsafe extern "system" fn record_end(buffer: vk::CommandBuffer, pool: vk::QueryPool, query: u32) {
    push(buffer, || Command::EndQuery { pool: pool.share(), query });
}

pub unsafe extern "system" fn record_copy(
    buffer: vk::CommandBuffer,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    to: vk::Buffer,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    let reading = Reading { first, count, stride, flags };
    push(buffer, || Command::CopyQueries { pool: pool.share(), reading, to: to.get().part(offset, vk::WHOLE_SIZE) });
}
