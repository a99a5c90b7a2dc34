//! Records binding, dispatches and transfers.

use std::ffi::c_void;

use ash::vk::{self, PipelineBindPoint};

use super::descriptors::{read_by_template, read_write};
use super::handle::Handle;
use super::pointers::{array, bytes};
use crate::command::{Command, Groups};
use crate::error::{Result, try_collect};
use crate::recorder::Recorder;

pub unsafe fn record(buffer: vk::CommandBuffer, call: impl FnOnce(&mut Recorder) -> Result) {
    buffer.get().recorder().record(call);
}

/// Records one command.
pub unsafe fn push(buffer: vk::CommandBuffer, command: impl FnOnce() -> Command) {
    record(buffer, |recorder| recorder.push(command()));
}

pub unsafe extern "system" fn bind_pipeline(
    buffer: vk::CommandBuffer,
    point: PipelineBindPoint,
    pipeline: vk::Pipeline,
) {
    if point == PipelineBindPoint::COMPUTE {
        buffer.get().recorder().bind_pipeline(pipeline.share_unless_null());
    }
}

pub unsafe extern "system" fn bind_sets(
    buffer: vk::CommandBuffer,
    point: PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    if point == PipelineBindPoint::COMPUTE {
        let (sets, offsets) = (array(sets, count), &mut array(offsets, offset_count));
        record(buffer, |recorder| {
            (first..).zip(sets).try_for_each(|(number, set)| recorder.bind_set(number, set.share(), offsets))
        });
    }
}

pub unsafe extern "system" fn push_descriptors(
    buffer: vk::CommandBuffer,
    point: PipelineBindPoint,
    layout: vk::PipelineLayout,
    set: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    if point == PipelineBindPoint::COMPUTE {
        record(buffer, |recorder| {
            let layout = layout.get().set(set)?;
            let writes = array(writes, count).iter().map(|write| read_write(layout, write));
            recorder.push_descriptors(layout, set, writes.collect::<Result<_>>()?)
        });
    }
}

pub unsafe extern "system" fn push_by_template(
    buffer: vk::CommandBuffer,
    template: vk::DescriptorUpdateTemplate,
    layout: vk::PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    record(buffer, |recorder| match template.get() {
        template if template.is_for_compute => {
            let layout = layout.get().set(set)?;
            recorder.push_descriptors(layout, set, read_by_template(layout, template, data)?)
        }
        _ => Ok(()),
    });
}

pub unsafe extern "system" fn push_constants(
    buffer: vk::CommandBuffer,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    if stages.contains(vk::ShaderStageFlags::COMPUTE) {
        record(buffer, |recorder| recorder.push_constants(offset, bytes(values, size as usize)));
    }
}

pub unsafe extern "system" fn dispatch(buffer: vk::CommandBuffer, x: u32, y: u32, z: u32) {
    dispatch_base(buffer, 0, 0, 0, x, y, z);
}

pub unsafe extern "system" fn dispatch_base(
    buffer: vk::CommandBuffer,
    base_x: u32,
    base_y: u32,
    base_z: u32,
    x: u32,
    y: u32,
    z: u32,
) {
    record(buffer, |recorder| recorder.dispatch([base_x, base_y, base_z], Groups::Direct([x, y, z])));
}

pub unsafe extern "system" fn dispatch_indirect(buffer: vk::CommandBuffer, counts: vk::Buffer, offset: u64) {
    record(buffer, |recorder| recorder.dispatch([0; 3], Groups::Indirect(counts.get().part(offset, vk::WHOLE_SIZE))));
}

pub unsafe extern "system" fn copy(
    buffer: vk::CommandBuffer,
    from: vk::Buffer,
    to: vk::Buffer,
    count: u32,
    regions: *const vk::BufferCopy,
) {
    for &vk::BufferCopy { src_offset, dst_offset, size } in array(regions, count) {
        push(buffer, || Command::Copy { from: from.get().part(src_offset, size), to: to.get().part(dst_offset, size) });
    }
}

pub unsafe extern "system" fn fill(buffer: vk::CommandBuffer, to: vk::Buffer, offset: u64, size: u64, word: u32) {
    push(buffer, || Command::Fill { to: to.get().part(offset, size), word });
}

pub unsafe extern "system" fn update(
    buffer: vk::CommandBuffer,
    to: vk::Buffer,
    offset: u64,
    size: u64,
    data: *const c_void,
) {
    record(buffer, |recorder| {
        let bytes = try_collect(bytes(data, size as usize).iter().copied())?;
        recorder.push(Command::Update { to: to.get().part(offset, size), bytes })
    });
}

pub unsafe extern "system" fn execute(buffer: vk::CommandBuffer, count: u32, secondaries: *const vk::CommandBuffer) {
    for secondary in array(secondaries, count) {
        let commands = secondary.get().recorder().finished();
        record(buffer, |recorder| recorder.push(commands?));
    }
}
