//! Samplers, which are only a state that kernels are compiled for.

use ash::vk;
use lanelift::image::{Address, Border, Compare, Filter, Reduction, Sampler};

use crate::error::{Error, Result};

/// The library's choices have Vulkan's numbers.
fn choose<T: Copy>(what: &str, all: &[T], number: i32) -> Result<T> {
    let unknown = || Error::refusal(format!("a sampler's {what} cannot be number {number}"));
    all.get(number as usize).copied().ok_or_else(unknown)
}

/// What has no effect keeps its default, so that it causes no further compiling.
pub fn state(info: &vk::SamplerCreateInfo, reduction: vk::SamplerReductionMode) -> Result<Sampler> {
    let mut sampler = Sampler::default();
    sampler.mag_filter = choose("filter", Filter::ALL, info.mag_filter.as_raw())?;
    sampler.min_filter = choose("filter", Filter::ALL, info.min_filter.as_raw())?;
    sampler.mip_filter = choose("mipmap mode", Filter::ALL, info.mipmap_mode.as_raw())?;
    for (own, mode) in sampler.address.iter_mut().zip([info.address_mode_u, info.address_mode_v, info.address_mode_w]) {
        *own = choose("address mode", Address::ALL, mode.as_raw())?;
    }
    if sampler.address.contains(&Address::ClampToBorder) {
        // Each colour has a number for floats and the next for integers.
        sampler.border = choose("border colour", Border::ALL, info.border_color.as_raw() / 2)?;
    }
    if info.compare_enable != vk::FALSE {
        sampler.compare = choose("comparison", Compare::ALL, info.compare_op.as_raw())?;
    }
    sampler.reduction = choose("reduction mode", Reduction::ALL, reduction.as_raw())?;
    sampler.is_unnormalized = info.unnormalized_coordinates != vk::FALSE;
    (sampler.lod_bias, sampler.min_lod, sampler.max_lod) = (info.mip_lod_bias, info.min_lod, info.max_lod);
    Ok(sampler)
}
