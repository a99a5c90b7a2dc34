//! Shader modules, pipelines and their caches.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use ash::vk::{self, PipelineCreateFlags as Flags};

use super::handle::Handle;
use super::pointers::{array, bytes, find};
use super::{Allocator, create, on_device};
use crate::cache::Cache;
use crate::device::Device;
use crate::error::{Error, Result, try_collect};
use crate::pipeline::ShaderModule;
use crate::recipe::Recipe;
use crate::variants::{Variant, Variants};

pub unsafe extern "system" fn create_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo,
    _: Allocator,
    out: *mut vk::ShaderModule,
) -> vk::Result {
    let code = bytes((*info).p_code.cast(), (*info).code_size);
    create(device, out, |_| Ok(ShaderModule { spirv: try_collect(code.iter().copied())?.into() }))
}

unsafe fn constants(info: &vk::SpecializationInfo) -> Result<Vec<(u32, u64)>> {
    let data = bytes(info.p_data, info.data_size);
    let constant = |entry: &vk::SpecializationMapEntry| {
        let (id, offset) = (entry.constant_id, entry.offset as usize);
        let outside = || Error::refusal(format!("the value of constant {id} lies outside the specialisation data"));
        let value = data.get(offset..offset.saturating_add(entry.size)).ok_or_else(outside)?;
        Ok((id, value.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))))
    };
    array(info.p_map_entries, info.map_entry_count).iter().map(constant).collect()
}

unsafe fn pipeline(
    device: &Arc<Device>,
    cache: vk::PipelineCache,
    info: &vk::ComputePipelineCreateInfo,
) -> Result<Variants> {
    let required = find::<vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo>(info.stage.p_next);
    let module =
        info.stage.module.get_unless_null().ok_or_else(|| Error::refusal("the pipeline has no shader module"))?;
    let recipe = Recipe {
        spirv: module.spirv.clone(),
        entry_point: CStr::from_ptr(info.stage.p_name).to_string_lossy().into(),
        constants: info.stage.p_specialization_info.as_ref().map_or(Ok(Vec::new()), |info| constants(info))?,
        subgroup_size: required.map_or(device.physical.settings.subgroup_size(), |size| size.required_subgroup_size),
        has_base: info.flags.contains(Flags::DISPATCH_BASE),
        variant: Variant::of_layout(info.layout.get()),
    };
    let may_compile = !info.flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
    Variants::new(device, recipe, info.layout.share(), cache.share_unless_null(), may_compile)
}

/// One that fails is null, and the others are still made.
pub unsafe extern "system" fn create_compute(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> vk::Result {
    out.write_bytes(0, count as usize);
    let mut worst = vk::Result::SUCCESS;
    for (index, info) in array(infos, count).iter().enumerate() {
        let result = create(device, out.add(index), |_| pipeline(&device.get().object, cache, info));
        // Errors are negative, and come before `VK_PIPELINE_COMPILE_REQUIRED`.
        if result != vk::Result::SUCCESS && worst >= vk::Result::SUCCESS {
            worst = result;
        }
        if result != vk::Result::SUCCESS && info.flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
            break;
        }
    }
    worst
}

pub unsafe extern "system" fn create_cache(
    device: vk::Device,
    info: *const vk::PipelineCacheCreateInfo,
    _: Allocator,
    out: *mut vk::PipelineCache,
) -> vk::Result {
    let data = bytes((*info).p_initial_data, (*info).initial_data_size);
    create(device, out, |device| Ok(Cache::new(&device.physical, data)))
}

pub unsafe extern "system" fn cache_data(
    device: vk::Device,
    cache: vk::PipelineCache,
    size: *mut usize,
    out: *mut c_void,
) -> vk::Result {
    on_device(device, |_| {
        let (data, is_whole) = cache.get().data(if out.is_null() { usize::MAX } else { *size });
        size.write(data.len());
        if !out.is_null() {
            out.cast::<u8>().copy_from_nonoverlapping(data.as_ptr(), data.len());
        }
        if is_whole { Ok(()) } else { Err(vk::Result::INCOMPLETE.into()) }
    })
}

pub unsafe extern "system" fn merge_caches(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    others: *const vk::PipelineCache,
) -> vk::Result {
    on_device(device, |_| {
        array(others, count).iter().for_each(|other| cache.get().merge(other.get()));
        Ok(())
    })
}
