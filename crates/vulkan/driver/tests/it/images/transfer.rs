//! Copies, clears and blits.

use super::*;

const TRANSFER: Features = Features::from_raw(Features::TRANSFER_SRC.as_raw() | Features::TRANSFER_DST.as_raw());

/// One step of the format's coarsest channel, by which two right roundings may differ.
pub fn one_step(format: Format) -> Option<f32> {
    use lanelift::image::Numeric::*;
    let bits = format.channels().iter().map(|channel| channel.bits).min().unwrap() as i32;
    let steps = match format.numeric() {
        Uint | Sint => return None,
        Unorm => 2f32.powi(bits) - 1.0,
        Snorm => 2f32.powi(bits - 1) - 1.0,
        // The curve is steepest at white.
        Srgb => 255.0 / 2.3,
        Float => 2f32.powi(if bits == 16 { 10 } else { 22 }),
        Ufloat => 32.0,
        SharedExponent => 128.0,
    };
    Some(1.01 / steps + 1e-6)
}

#[test]
fn every_format_is_cleared() {
    let run = |gpu: &Gpu, &format: &Format| unsafe {
        needs(gpu, format, TRANSFER | Features::SAMPLED_IMAGE)?;
        let shape = Shape { extent: [8, 4, 1], levels: 2, ..Shape::of(format, ViewType::TYPE_2D_ARRAY) };
        let (picture, mut color) = (Picture::of_noise(gpu, shape), random_color(format, &mut Random(3)));
        if format.bytes() == 8 && format.channels().len() == 1 {
            // Vulkan does not say which words clear a 64-bit channel.
            color = [color[0] & 0xffff, 0, 0, 0];
        }
        let part = [shape.all().base_array_layer(1).layer_count(1), shape.all().base_mip_level(1).level_count(!0)];
        let depth = vk::ClearDepthStencilValue { depth: f32::from_bits(color[0]).clamp(0.0, 1.0), stencil: color[0] };
        gpu.run(|commands| match shape.aspect() {
            vk::ImageAspectFlags::COLOR => {
                gpu.cmd_clear_color_image(
                    commands,
                    picture.image,
                    GENERAL,
                    &vk::ClearColorValue { uint32: color },
                    &part,
                );
            }
            _ => gpu.cmd_clear_depth_stencil_image(commands, picture.image, GENERAL, &depth, &part),
        });
        Some(picture.colors(gpu))
    };
    with_graphics(|| compare(&some(Format::ALL.iter().copied(), 3), run, |&format| one_step(format)));
}

#[test]
fn copies_touch_only_their_regions() {
    let types = [ViewType::TYPE_2D_ARRAY, ViewType::TYPE_3D];
    let formats = [Format::R8Uint, Format::R16Uint, Format::Rgba8Uint, Format::Rgba32Uint];
    let cases: Vec<_> = formats.iter().flat_map(|&format| types.map(|ty| Shape::of(format, ty))).collect();
    let run = |gpu: &Gpu, &shape: &Shape| unsafe {
        let other = Shape::of(shape.format, ViewType::TYPE_2D_ARRAY);
        let (from, to) = (Picture::of_noise(gpu, shape), Picture::of_noise(gpu, other));
        let (is_3d, words) =
            (shape.ty == ViewType::TYPE_3D, gpu.words(&(0..600).map(|it| it * 0x0041_0105).collect::<Vec<_>>()));
        let slices = shape.level(0).base_array_layer((!is_3d).into()).layer_count(if is_3d { 1 } else { 2 });
        let corner = vk::Offset3D { x: 2, y: 1, z: if is_3d { 2 } else { 0 } };
        let extent = vk::Extent3D { width: 2, height: 2, depth: if is_3d { 2 } else { 1 } };
        let padded = vk::BufferImageCopy::default().buffer_offset(32).buffer_row_length(5).buffer_image_height(3);
        let padded = padded.image_subresource(slices).image_offset(corner).image_extent(extent);
        let between = vk::ImageCopy::default().src_subresource(slices).src_offset(corner).extent(extent);
        let between =
            between.dst_subresource(other.level(1).layer_count(2)).dst_offset(vk::Offset3D { x: 1, y: 0, z: 0 });
        gpu.run(|commands| {
            gpu.cmd_copy_image(commands, from.image, GENERAL, to.image, GENERAL, &[between]);
            gpu.cmd_copy_image_to_buffer(commands, from.image, GENERAL, words.buffer, &[padded]);
            gpu.barrier(commands);
            gpu.cmd_copy_buffer_to_image(commands, words.buffer, from.image, GENERAL, &[padded.buffer_offset(16)]);
        });
        Some([from.colors(gpu), to.colors(gpu), decode(shape.format, &to_bytes(words))].concat())
    };
    compare(&cases, run, |_| None);
}

#[test]
fn blits_scale_mirror_and_convert() {
    let wide = |format: Format| match format.sampled_type() {
        _ if format.is_depth() || format == Format::Stencil8 => format,
        SampledType::Float => Format::Rgba32Float,
        _ => format,
    };
    let mut cases = Vec::new();
    for &format in Format::ALL {
        let is_blended = format.sampled_type() == SampledType::Float && !format.is_depth();
        cases.push((format, wide(format), vk::Filter::from_raw(is_blended.into()), ViewType::TYPE_2D_ARRAY));
        cases.push((wide(format), format, vk::Filter::NEAREST, ViewType::TYPE_2D));
    }
    cases.extend(
        [0, 1].map(|it| (Format::Rgba16Float, Format::Rgba32Float, vk::Filter::from_raw(it), ViewType::TYPE_3D)),
    );
    let run = |gpu: &Gpu, &(source, target, filter, ty): &(Format, Format, vk::Filter, ViewType)| unsafe {
        needs(gpu, source, TRANSFER | Features::BLIT_SRC).and(needs(gpu, target, TRANSFER | Features::BLIT_DST))?;
        let shape = |format| Shape { levels: 1, ..Shape::of(format, ty) };
        let (from, to) = (Picture::of_noise(gpu, shape(source)), Picture::of_noise(gpu, shape(target)));
        let (at, depth) = (|x, y, z| vk::Offset3D { x, y, z }, shape(source).extent[2] as i32);
        let region = vk::ImageBlit::default()
            .src_subresource(from.shape.level(0))
            .src_offsets([at(0, 1, 0), at(7, 4, depth)])
            .dst_subresource(to.shape.level(0))
            .dst_offsets([at(6, 0, 0), at(1, 4, depth.min(3))]);
        gpu.run(|commands| gpu.cmd_blit_image(commands, from.image, GENERAL, to.image, GENERAL, &[region], filter));
        Some(to.colors(gpu))
    };
    // Weights need only 8 bits.
    let tolerance = |&(source, target, filter, _): &(Format, Format, vk::Filter, ViewType)| {
        let weights = if filter == vk::Filter::LINEAR { 4.0 / 256.0 } else { 0.0 };
        Some(one_step(target)? + one_step(source)?.min(0.01) + weights)
    };
    with_graphics(|| compare(&some(cases, 7), run, tolerance));
}

#[test]
fn a_region_outside_its_image_or_buffer_is_refused() {
    on_ours(Checks::None, |gpu| unsafe {
        let shape = Shape::flat(Format::Rgba8Unorm, 4, 4);
        let (picture, words, whole) = (Picture::of_noise(gpu, shape), gpu.words(&[0; 16]), shape.regions()[0]);
        for (region, cause) in [
            (whole.buffer_offset(4), "need 64 bytes, but only 60"),
            (whole.buffer_row_length(!0), "but only 64"),
            (whole.image_offset(vk::Offset3D { x: -1, y: 0, z: 0 }), "do not lie within"),
            (whole.image_subresource(shape.level(1)), "mip levels 1..2"),
            (whole.image_subresource(shape.level(0).layer_count(2)), "layers 0..2"),
        ] {
            let copy =
                |commands| gpu.cmd_copy_buffer_to_image(commands, words.buffer, picture.image, GENERAL, &[region]);
            assert!(gpu.try_record(copy).is_err());
            gpu.session.expect_message(cause);
        }
    });
}

#[test]
fn a_linear_image_is_read_where_its_layout_says() {
    on_both(|gpu| unsafe {
        let shape = Shape { layers: 2, levels: 2, ..Shape::flat(Format::R32Uint, 5, 3) };
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(vulkan(shape.format))
            .extent(vk::Extent3D { width: 5, height: 3, depth: 1 })
            .mip_levels(2)
            .array_layers(2)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(vk::ImageTiling::LINEAR)
            .usage(vk::ImageUsageFlags::TRANSFER_SRC)
            .initial_layout(vk::ImageLayout::PREINITIALIZED);
        let image = gpu.own(gpu.create_image(&info, None), Device::destroy_image);
        let memory = gpu.memory(gpu.get_image_memory_requirements(image).size);
        gpu.bind_image_memory(image, memory, 0).unwrap();
        let (start, mut count) = (gpu.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()).unwrap(), 0);
        for (level, layer) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let part = vk::ImageSubresource::default().aspect_mask(shape.aspect()).mip_level(level).array_layer(layer);
            let (rows, [width, height, _]) =
                (gpu.get_image_subresource_layout(image, part), shape.layout().level_extent(level as usize));
            for (y, x) in (0..u64::from(height)).flat_map(|y| (0..u64::from(width)).map(move |x| (y, x))) {
                start.byte_add((rows.offset + y * rows.row_pitch + 4 * x) as usize).cast::<u32>().write(count);
                count += 1;
            }
        }
        let barrier = vk::ImageMemoryBarrier::default().image(image).subresource_range(shape.all());
        let barrier = barrier.old_layout(vk::ImageLayout::PREINITIALIZED).new_layout(GENERAL);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        gpu.run(|commands| gpu.cmd_pipeline_barrier(commands, all, all, Default::default(), &[], &[], &[barrier]));
        assert_eq!(to_words(&Picture { image, shape }.read(gpu)), Vec::from_iter(0..count));
    });
}
