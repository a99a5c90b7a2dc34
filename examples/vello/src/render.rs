//! Sets wgpu up, renders some frames, and reads the last back.

use std::num::NonZero;
use std::time::Instant;

use vello::peniko::Color;
use vello::{AaConfig, RenderParams, Renderer, RendererOptions, Scene};

use crate::Result;
use crate::picture::Picture;

fn open() -> Result<(wgpu::Device, wgpu::Queue)> {
    let mut choice = wgpu::InstanceDescriptor::new_without_display_handle();
    // Without this, wgpu hides a driver that has not been through the conformance suite.
    choice.flags = wgpu::InstanceFlags::ALLOW_UNDERLYING_NONCOMPLIANT_ADAPTER.with_env();
    let adapter = pollster::block_on(wgpu::Instance::new(choice).request_adapter(&Default::default()))
        .map_err(|error| format!("{error}; for Lanelift, set LANELIFT_GRAPHICS_QUEUE=1"))?;
    println!("{}", adapter.get_info().name);
    Ok(pollster::block_on(adapter.request_device(&Default::default()))?)
}

pub fn render(scene: &Scene, size: [u32; 2], antialiasing_method: AaConfig, frames: u32) -> Result<Picture> {
    let ((device, queue), [width, height]) = (open()?, size);
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::STORAGE_BINDING | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    let view = texture.create_view(&Default::default());
    let parameters = RenderParams { base_color: Color::BLACK, width, height, antialiasing_method };

    let start = Instant::now();
    let options = RendererOptions {
        antialiasing_support: [antialiasing_method].into_iter().collect(),
        num_init_threads: NonZero::new(1),
        ..Default::default()
    };
    let mut renderer = Renderer::new(&device, options)?;
    let mut frame = || -> Result<f64> {
        let start = Instant::now();
        renderer.render_to_texture(&device, &queue, scene, &view, &parameters)?;
        device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    let mut milliseconds = frame()?;
    println!("compiling and the first frame: {:.0} ms", start.elapsed().as_secs_f64() * 1e3);
    for _ in 0..frames {
        milliseconds = milliseconds.min(frame()?);
    }
    println!("the best frame: {milliseconds:.1} ms");
    Ok(Picture { size, rgba: read_back(&device, &queue, &texture)?, milliseconds })
}

/// A row must be a multiple of 256 bytes.
fn read_back(device: &wgpu::Device, queue: &wgpu::Queue, texture: &wgpu::Texture) -> Result<Vec<u8>> {
    let row_bytes = 4 * texture.width();
    let buffer = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: u64::from(row_bytes * texture.height()),
        usage: wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    let target = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
    encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
    queue.submit([encoder.finish()]);
    buffer.map_async(wgpu::MapMode::Read, .., |mapped| mapped.expect("the buffer can be mapped"));
    device.poll(wgpu::PollType::wait_indefinitely())?;
    Ok(buffer.get_mapped_range(..)?.to_vec())
}
