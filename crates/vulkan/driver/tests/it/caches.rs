//! Pipeline caches.

use ash::prelude::VkResult;
use ash::{Device, vk};

use crate::support::*;

fn cache(gpu: &Gpu, data: &[u8]) -> vk::PipelineCache {
    let info = vk::PipelineCacheCreateInfo::default().initial_data(data);
    gpu.own(unsafe { gpu.create_pipeline_cache(&info, None) }, Device::destroy_pipeline_cache)
}

/// Makes [`SCALE`] with a factor, and checks that it runs.
fn scale(gpu: &Gpu, code: &[u32], cache: vk::PipelineCache, factor: u32, may_compile: bool) -> VkResult<()> {
    let (data, entries) = (factor.to_ne_bytes(), [vk::SpecializationMapEntry::default().size(4)]);
    let constants = vk::SpecializationInfo::default().data(&data).map_entries(&entries);
    let flags =
        if may_compile { Default::default() } else { vk::PipelineCreateFlags::FAIL_ON_PIPELINE_COMPILE_REQUIRED };
    let layout = gpu.pushed_layout(2);
    let pipeline = gpu.try_pipeline(code, layout, &Choices { flags, cache, constants, ..Choices::default() })?;
    assert_eq!(gpu.scale(Kernel { pipeline, layout }), [1, 2, 3, 4].map(|x| x * factor));
    Ok(())
}

/// The data of a cache that was merged from one for the factor 3 and one for 5.
fn saved(gpu: &Gpu, code: &[u32]) -> Vec<u8> {
    let caches = [cache(gpu, &[]), cache(gpu, &[])];
    scale(gpu, code, caches[0], 3, true).unwrap();
    scale(gpu, code, caches[1], 5, true).unwrap();
    unsafe { gpu.merge_pipeline_caches(caches[0], &caches[1..]) }.unwrap();
    unsafe { gpu.get_pipeline_cache_data(caches[0]) }.unwrap()
}

#[test]
fn a_cache_changes_no_result() {
    on_both(|gpu| {
        let code = spirv(SCALE);
        let loaded = cache(gpu, &saved(gpu, &code));
        [3, 4, 5].into_iter().for_each(|factor| scale(gpu, &code, loaded, factor, true).unwrap());
    });
}

#[test]
fn another_device_needs_no_compiling_for_what_was_saved() {
    let (mut code, mut data) = Default::default();
    on_ours(Checks::Validated, |gpu| {
        code = spirv(SCALE);
        data = saved(gpu, &code);
    });
    on_ours(Checks::Validated, |gpu| {
        let (loaded, missed) = (cache(gpu, &data), Err(vk::Result::PIPELINE_COMPILE_REQUIRED));
        assert_eq!([3, 4, 5].map(|factor| scale(gpu, &code, loaded, factor, false)), [Ok(()), missed, Ok(())]);
        assert_eq!(scale(gpu, &spirv(&SCALE.replace("+=", "=")), loaded, 3, false), missed);
    });
}

#[test]
fn what_is_damaged_foreign_or_cut_short_is_ignored() {
    on_ours(Checks::Validated, |gpu| {
        let code = spirv(SCALE);
        let data = saved(gpu, &code);
        let hits = |data: &[u8]| {
            let loaded = cache(gpu, data);
            [3, 5].into_iter().filter(|&factor| scale(gpu, &code, loaded, factor, false).is_ok()).count()
        };
        for at in (0..data.len()).step_by(97).chain([4, 8, 12, 16, 31, 32, 64, 67, data.len() - 1]) {
            let mut damaged = data.clone();
            damaged[at] ^= 0x10;
            let most = if at < 32 { 0 } else { 1 };
            assert!(hits(&damaged) <= most && hits(&data[..at]) <= most, "{at}");
        }

        // Less room gets fewer kernels, but whole ones.
        let (whole, mut part) = (cache(gpu, &data), data.clone());
        for (room, kernels) in [(data.len() - 1, 1), (31, 0)] {
            let mut size = room;
            let status = unsafe {
                (gpu.fp_v1_0().get_pipeline_cache_data)(gpu.handle(), whole, &mut size, part.as_mut_ptr().cast())
            };
            assert!(status == vk::Result::INCOMPLETE && size < room && hits(&part[..size]) == kernels);
        }
    });
}
