//! What Vulkan 1.2 has a driver accept, though this one cannot draw.

use ash::vk;

use super::commands::record;
use super::handle::Handle;
use super::pointers::array;
use super::{Allocator, create, on_device};
use crate::error::{Error, try_collect};
use crate::render_pass::{Framebuffer, RenderPass};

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

pub unsafe extern "system" fn create_render_pass(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo,
    _: Allocator,
    out: *mut vk::RenderPass,
) -> vk::Result {
    let attachments = array((*info).p_attachments, (*info).attachment_count).iter();
    create(device, out, |_| {
        Ok(RenderPass { loads: try_collect(attachments.map(|it| [it.load_op, it.stencil_load_op]))? })
    })
}

pub unsafe extern "system" fn create_render_pass2(
    device: vk::Device,
    info: *const vk::RenderPassCreateInfo2,
    _: Allocator,
    out: *mut vk::RenderPass,
) -> vk::Result {
    let attachments = array((*info).p_attachments, (*info).attachment_count).iter();
    create(device, out, |_| {
        Ok(RenderPass { loads: try_collect(attachments.map(|it| [it.load_op, it.stencil_load_op]))? })
    })
}

pub unsafe extern "system" fn create_framebuffer(
    device: vk::Device,
    info: *const vk::FramebufferCreateInfo,
    _: Allocator,
    out: *mut vk::Framebuffer,
) -> vk::Result {
    let views = array((*info).p_attachments, (*info).attachment_count).iter().map(|view| view.share());
    create(device, out, |_| Ok(Framebuffer { attachments: try_collect(views)?, layers: (*info).layers }))
}

pub unsafe extern "system" fn begin_render_pass(buffer: vk::CommandBuffer, info: *const vk::RenderPassBeginInfo) {
    let info = &*info;
    let words = |value: &vk::ClearValue| value.color.uint32;
    record(buffer, |recorder| {
        let values = try_collect(array(info.p_clear_values, info.clear_value_count).iter().map(words))?;
        let clears = info.render_pass.get().clears(info.framebuffer.get(), info.render_area, &values)?;
        clears.into_iter().try_for_each(|clear| recorder.push(clear))
    });
}

pub unsafe extern "system" fn refuse_drawing(buffer: vk::CommandBuffer) {
    record(buffer, |_| Err(Error::refusal("drawing is not supported\n  help: use compute pipelines")));
}
