//! Descriptor sets, their layouts, pools and templates.

use std::ffi::c_void;

use ash::vk;

use super::handle::Handle;
use super::pointers::{array, chain, find};
use super::{Allocator, create, on_device};
use crate::descriptors::{Descriptor, Kind, PipelineLayout, Set, SetLayout, Template, Write, is_texel_buffer};
use crate::error::{Result, try_collect};
use crate::memory::Buffer;
use crate::offer::limits::MAX_BINDINGS;
use crate::pool::Pool;

unsafe fn set_layout(info: *const vk::DescriptorSetLayoutCreateInfo) -> Result<SetLayout> {
    let with_samplers = |binding: &vk::DescriptorSetLayoutBinding| {
        // For other types the pointer may be anything.
        let count = if Kind::Sampler.is_in(binding.descriptor_type) { binding.descriptor_count } else { 0 };
        array(binding.p_immutable_samplers, count).iter().map(|sampler| *sampler.get()).collect()
    };
    let bindings = array((*info).p_bindings, (*info).binding_count).iter();
    let is_updated_after_bind = (*info).flags.contains(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL);
    SetLayout::new(try_collect(bindings.map(|binding| (binding, with_samplers(binding))))?, is_updated_after_bind)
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
    let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>((*info).p_next);
    let flags = flags.map_or(&[][..], |flags| array(flags.p_binding_flags, flags.binding_count));
    let is_variable = flags.iter().any(|flags| flags.contains(vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT));
    let variable = vk::DescriptorSetVariableDescriptorCountLayoutSupport::default()
        .max_variable_descriptor_count(if is_variable { MAX_BINDINGS } else { 0 });
    chain(out).for_each(|link| link.fill(variable));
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

/// Reads the descriptor of a type at `place`. Handles that the type or the layout leaves unused may be anything.
unsafe fn descriptor(ty: vk::DescriptorType, place: *const c_void, has_immutable_sampler: bool) -> Descriptor {
    if Kind::Buffer.is_in(ty) {
        let info = place.cast::<vk::DescriptorBufferInfo>().read_unaligned();
        let described =
            |buffer: &Buffer| Descriptor::Buffer { rest: buffer.part(info.offset, vk::WHOLE_SIZE), bytes: info.range };
        return info.buffer.get_unless_null().map_or(Descriptor::Null, described);
    }
    if is_texel_buffer(ty) {
        let view = place.cast::<vk::BufferView>().read_unaligned().share_unless_null();
        return Descriptor::Image { view, sampler: None };
    }
    let (has_view, has_sampler) = (Kind::Image.is_in(ty), Kind::Sampler.is_in(ty) && !has_immutable_sampler);
    if !has_view && !has_sampler {
        return Descriptor::Null;
    }
    let info = place.cast::<vk::DescriptorImageInfo>().read_unaligned();
    Descriptor::Image {
        view: if has_view { info.image_view.share_unless_null() } else { None },
        sampler: if has_sampler { info.sampler.get_unless_null().copied() } else { None },
    }
}

/// Reads the descriptors of an entry, whose offset counts from `data`.
unsafe fn read_entry(
    layout: &SetLayout,
    entry: &vk::DescriptorUpdateTemplateEntry,
    data: *const c_void,
) -> Result<Write> {
    let has_immutable_sampler = layout.has_immutable_samplers(entry.dst_binding);
    let descriptors = try_collect((0..entry.descriptor_count as usize).map(|index| {
        let place = data.wrapping_byte_add(entry.offset + index * entry.stride);
        descriptor(entry.descriptor_type, place, has_immutable_sampler)
    }))?;
    Ok(Write { binding: entry.dst_binding, element: entry.dst_array_element, descriptors })
}

pub unsafe fn read_write(layout: &SetLayout, write: &vk::WriteDescriptorSet) -> Result<Write> {
    let vk::WriteDescriptorSet { dst_binding, dst_array_element, descriptor_count, descriptor_type, .. } = *write;
    let (data, stride) = match descriptor_type {
        ty if Kind::Buffer.is_in(ty) => (write.p_buffer_info.cast(), size_of::<vk::DescriptorBufferInfo>()),
        ty if is_texel_buffer(ty) => (write.p_texel_buffer_view.cast(), size_of::<vk::BufferView>()),
        _ => (write.p_image_info.cast(), size_of::<vk::DescriptorImageInfo>()),
    };
    let entry = vk::DescriptorUpdateTemplateEntry {
        dst_binding,
        dst_array_element,
        descriptor_count,
        descriptor_type,
        offset: 0,
        stride,
    };
    read_entry(layout, &entry, data)
}

pub unsafe fn read_by_template(layout: &SetLayout, template: &Template, data: *const c_void) -> Result<Vec<Write>> {
    template.entries.iter().map(|entry| read_entry(layout, entry, data)).collect()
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
            write.dst_set.get().write(read_write(&write.dst_set.get().layout, write)?)?;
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
        read_by_template(&set.get().layout, template.get(), data)?
            .into_iter()
            .try_for_each(|write| set.get().write(write))
    });
}
