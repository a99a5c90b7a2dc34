//! What Vulkan 1.2 has a driver accept, though this one cannot draw.

use ash::vk;

use super::commands::record;
use super::{Allocator, on_device};
use crate::error::Error;

pub unsafe extern "system" fn create_pipelines(
    device: vk::Device,
    _: vk::PipelineCache,
    count: u32,
    _: *const vk::GraphicsPipelineCreateInfo,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> vk::Result {
    out.write_bytes(0, count as usize);
    on_device(device, |_| Err(Error::refusal("graphics pipelines are not supported\n  help: use compute pipelines")))
}

pub unsafe extern "system" fn granularity(_: vk::Device, _: vk::RenderPass, out: *mut vk::Extent2D) {
    out.write(vk::Extent2D { width: 1, height: 1 });
}

pub unsafe extern "system" fn refuse_drawing(buffer: vk::CommandBuffer) {
    record(buffer, |_| {
        Err(Error::refusal("render passes and drawing are not supported\n  help: use compute pipelines"))
    });
}

pub unsafe extern "system" fn refuse_image_command(buffer: vk::CommandBuffer) {
    record(buffer, |_| Err(Error::refusal("images cannot be copied or cleared\n  help: pass the pixels in a buffer")));
}
