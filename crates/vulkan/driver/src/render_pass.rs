//! Render passes, which can only clear. That is how wgpu gives a new texture its zeros.

use std::sync::Arc;

use ash::vk::{self, AttachmentLoadOp};
use lanelift::image::Format;

use crate::command::Command;
use crate::error::{Error, Result};
use crate::view::View;

pub struct RenderPass {
    /// For each attachment, what happens first to its colour or depth, and to its stencil.
    pub loads: Vec<[AttachmentLoadOp; 2]>,
}

pub struct Framebuffer {
    pub attachments: Vec<Arc<View>>,
    pub layers: u32,
}

impl RenderPass {
    /// The commands that begin it. Each of `values` is the words of a `VkClearValue`.
    pub fn clears(&self, framebuffer: &Framebuffer, area: vk::Rect2D, values: &[[u32; 4]]) -> Result<Vec<Command>> {
        let mut commands = Vec::new();
        for (index, (view, loads)) in framebuffer.attachments.iter().zip(&self.loads).enumerate() {
            if loads[usize::from(view.layout.format == Format::Stencil8)] == AttachmentLoadOp::CLEAR {
                let value = values
                    .get(index)
                    .ok_or_else(|| Error::refusal(format!("attachment {index} has no clear value")))?;
                let corner = [area.offset.x as u32, area.offset.y as u32, 0];
                let to =
                    view.first_level()?.part(corner, [area.extent.width, area.extent.height, framebuffer.layers])?;
                commands.push(Command::clear(to, *value));
            }
        }
        Ok(commands)
    }
}
