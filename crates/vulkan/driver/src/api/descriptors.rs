//! Descriptor sets, their layouts, pools and templates.

use std::ffi::c_void;

use ash::vk;

use super::handle::Handle;
use super::pointers::{array, chain};
use super::{Allocator, create, on_device};
use crate::descriptors::{Descriptor, PipelineLayout, Set, SetLayout, Template, Write, is_buffer};
use crate::error::{Result, try_collect};
use crate::memory::Buffer;
use crate::pool::Pool;

unsafe fn set_layout(info: *const vk::DescriptorSetLayoutCreateInfo) -> Result<SetLayout> {
    SetLayout::new(array((*info).p_bindings, (*info).binding_count))
}

pub unsafe extern "system" fn create_set_layout(
    device: vk::Device,
    info: *const vk::DescriptorSetLayoutCreateInfo,
    _: Allocator,
    out: *mut vk::DescriptorSetLayout,
) -> vk::Result {
    create(device, out, |_| set_layout(info))
}

pub unsafe extern "system" fn set_layout_support(
    _: vk::Device,
    info: *const vk::DescriptorSetLayoutCreateInfo,
    out: *mut vk::DescriptorSetLayoutSupport,
) {
    (*out).supported = set_layout(info).is_ok().into();
    chain(out).for_each(|link| link.fill(vk::DescriptorSetVariableDescriptorCountLayoutSupport::default()));
}

pub unsafe extern "system" fn create_pipeline_layout(
    device: vk::Device,
    info: *const vk::PipelineLayoutCreateInfo,
    _: Allocator,
    out: *mut vk::PipelineLayout,
) -> vk::Result {
    let sets = array((*info).p_set_layouts, (*info).set_layout_count);
    create(device, out, |_| Ok(PipelineLayout { sets: try_collect(sets.iter().map(|set| set.share()))? }))
}

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::DescriptorPoolCreateInfo,
    _: Allocator,
    out: *mut vk::DescriptorPool,
) -> vk::Result {
    create(device, out, |_| Ok(Pool::new((*info).max_sets as usize)))
}

pub unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::DescriptorPool,
    _: vk::DescriptorPoolResetFlags,
) -> vk::Result {
    on_device(device, |_| {
        pool.get().clear();
        Ok(())
    })
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::DescriptorSetAllocateInfo,
    out: *mut vk::DescriptorSet,
) -> vk::Result {
    let layouts = array((*info).p_set_layouts, (*info).descriptor_set_count);
    super::allocate(device, (*info).descriptor_pool, layouts.len(), out, |_, index| Set::new(layouts[index].share()))
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    pool: vk::DescriptorPool,
    count: u32,
    sets: *const vk::DescriptorSet,
) -> vk::Result {
    super::free(device, pool, array(sets, count))
}

/// Reads `count` descriptors of a type, whose structures lie `stride` bytes apart.
unsafe fn descriptors(
    ty: vk::DescriptorType,
    first: *const c_void,
    stride: usize,
    count: u32,
) -> Result<Vec<Descriptor>> {
    try_collect((0..count as usize).map(|index| {
        if !is_buffer(ty) {
            return Descriptor::Null;
        }
        let info = first.byte_add(index * stride).cast::<vk::DescriptorBufferInfo>().read_unaligned();
        let described =
            |buffer: &Buffer| Descriptor::Buffer { rest: buffer.part(info.offset, vk::WHOLE_SIZE), bytes: info.range };
        info.buffer.get_unless_null().map_or(Descriptor::Null, described)
    }))
}

pub unsafe fn read_write(write: &vk::WriteDescriptorSet) -> Result<Write> {
    let stride = size_of::<vk::DescriptorBufferInfo>();
    let descriptors = descriptors(write.descriptor_type, write.p_buffer_info.cast(), stride, write.descriptor_count)?;
    Ok(Write { binding: write.dst_binding, element: write.dst_array_element, descriptors })
}

pub unsafe fn read_by_template(template: &Template, data: *const c_void) -> Result<Vec<Write>> {
    let read = |entry: &vk::DescriptorUpdateTemplateEntry| {
        let first = data.wrapping_byte_add(entry.offset);
        let descriptors = descriptors(entry.descriptor_type, first, entry.stride, entry.descriptor_count)?;
        Ok(Write { binding: entry.dst_binding, element: entry.dst_array_element, descriptors })
    };
    template.entries.iter().map(read).collect()
}

pub unsafe extern "system" fn update(
    device: vk::Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    _ = on_device(device, |_| {
        for write in array(writes, write_count) {
            write.dst_set.get().write(read_write(write)?)?;
        }
        for copy in array(copies, copy_count) {
            let descriptors =
                copy.src_set.get().read(copy.src_binding, copy.src_array_element, copy.descriptor_count)?;
            copy.dst_set.get().write(Write {
                binding: copy.dst_binding,
                element: copy.dst_array_element,
                descriptors,
            })?;
        }
        Ok(())
    });
}

pub unsafe extern "system" fn create_template(
    device: vk::Device,
    info: *const vk::DescriptorUpdateTemplateCreateInfo,
    _: Allocator,
    out: *mut vk::DescriptorUpdateTemplate,
) -> vk::Result {
    let info = &*info;
    let entries = array(info.p_descriptor_update_entries, info.descriptor_update_entry_count);
    let is_for_compute = info.pipeline_bind_point == vk::PipelineBindPoint::COMPUTE;
    create(device, out, |_| Ok(Template { entries: try_collect(entries.iter().copied())?, is_for_compute }))
}

pub unsafe extern "system" fn update_by_template(
    device: vk::Device,
    set: vk::DescriptorSet,
    template: vk::DescriptorUpdateTemplate,
    data: *const c_void,
) {
    _ = on_device(device, |_| {
        read_by_template(template.get(), data)?.into_iter().try_for_each(|write| set.get().write(write))
    });
}
