//! Images, graphics, and the rest that Vulkan has a driver accept although this one does not offer it.

use ash::{Device, khr, vk};
use lanelift::image::Format;

use crate::images::{Picture, Shape};
use crate::queries::query_pool;
use crate::support::*;

const FORMAT: vk::Format = vk::Format::R32_SFLOAT;
const USAGE: vk::ImageUsageFlags = vk::ImageUsageFlags::STORAGE;

fn image_info() -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(vk::Extent3D { width: 5, height: 3, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .tiling(vk::ImageTiling::LINEAR)
        .usage(USAGE)
}

fn image(gpu: &Gpu) -> vk::Image {
    gpu.own(unsafe { gpu.create_image(&image_info(), None) }, Device::destroy_image)
}

#[test]
fn images_exist_and_may_be_bound_beside_buffers() {
    on_both(|gpu| unsafe {
        let (images, maintenance) = ([image(gpu), image(gpu)], gpu.extension(khr::maintenance4::Device::new));
        let (size, info) = (gpu.get_image_memory_requirements(images[0]).size, image_info());
        let (mut second, mut ahead) = Default::default();
        gpu.get_image_memory_requirements2(&vk::ImageMemoryRequirementsInfo2::default().image(images[0]), &mut second);
        maintenance.get_device_image_memory_requirements(
            &vk::DeviceImageMemoryRequirements::default().create_info(&info),
            &mut ahead,
        );
        assert_eq!([second.memory_requirements.size, ahead.memory_requirements.size], [size; 2]);
        let color = vk::ImageAspectFlags::COLOR;
        let rows = gpu.get_image_subresource_layout(images[0], vk::ImageSubresource::default().aspect_mask(color));
        assert!(rows.row_pitch >= 20 && rows.offset + 2 * rows.row_pitch + 20 <= size);
        gpu.bind_image_memory(images[0], gpu.memory(size), 0).unwrap();
        let binds = [vk::BindImageMemoryInfo::default().image(images[1]).memory(gpu.memory(size))];
        gpu.bind_image_memory2(&binds).unwrap();

        let range = vk::ImageSubresourceRange::default().aspect_mask(color).level_count(1).layer_count(1);
        let info =
            vk::ImageViewCreateInfo::default().image(images[0]).view_type(vk::ImageViewType::TYPE_2D).format(FORMAT);
        let view = gpu.own(gpu.create_image_view(&info.subresource_range(range), None), Device::destroy_image_view);
        gpu.own(gpu.create_sampler(&Default::default(), None), Device::destroy_sampler);
        let bindings = [binding(0, STORAGE), binding(1, STORAGE), binding(2, vk::DescriptorType::STORAGE_IMAGE)];
        let layout = gpu.layout(&[gpu.set_layout(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR, &bindings)]);
        let kernel = Kernel { pipeline: gpu.try_pipeline(&spirv(SCALE), layout, &Choices::default()).unwrap(), layout };
        let (x, views) = (
            gpu.words(&[1; 4]),
            [vk::DescriptorImageInfo::default().image_view(view).image_layout(vk::ImageLayout::GENERAL)],
        );
        gpu.run(|commands| {
            gpu.bind(commands, kernel, &[x.whole(); 2]);
            let writes = [write(Default::default(), 2, vk::DescriptorType::STORAGE_IMAGE, &[]).image_info(&views)];
            gpu.extension(khr::push_descriptor::Device::new)
                .cmd_push_descriptor_set(commands, COMPUTE, layout, 0, &writes);
            gpu.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(x.read(), [3; 4]);
    });
}

#[test]
fn nothing_is_compressed_or_sparse() {
    on_ours(Checks::Validated, |gpu| unsafe {
        let (instance, physical, ty, tiling) =
            (&gpu.session.instance, gpu.physical, vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL);
        for (format, is_offered) in
            [(FORMAT, true), (vk::Format::D24_UNORM_S8_UINT, false), (vk::Format::BC1_RGB_UNORM_BLOCK, false)]
        {
            let (features, mut second) =
                (instance.get_physical_device_format_properties(physical, format), Default::default());
            instance.get_physical_device_format_properties2(physical, format, &mut second);
            assert_eq!(features.optimal_tiling_features, second.format_properties.optimal_tiling_features);
            assert_eq!(features.optimal_tiling_features.is_empty(), !is_offered);
            let first = instance.get_physical_device_image_format_properties(
                physical,
                format,
                ty,
                tiling,
                USAGE,
                Default::default(),
            );
            let info = vk::PhysicalDeviceImageFormatInfo2::default().format(format).ty(ty).usage(USAGE);
            let second =
                instance.get_physical_device_image_format_properties2(physical, &info, &mut Default::default());
            assert_eq!([first.is_ok(), second.is_ok()], [is_offered; 2]);
        }

        let (samples, image, info) = (vk::SampleCountFlags::TYPE_1, image(gpu), image_info());
        let format =
            vk::PhysicalDeviceSparseImageFormatInfo2::default().format(FORMAT).ty(ty).samples(samples).usage(USAGE);
        let ahead = vk::DeviceImageMemoryRequirements::default().create_info(&info);
        let counts = [
            instance
                .get_physical_device_sparse_image_format_properties(physical, FORMAT, ty, samples, USAGE, tiling)
                .len(),
            instance.get_physical_device_sparse_image_format_properties2_len(physical, &format),
            gpu.get_image_sparse_memory_requirements(image).len(),
            gpu.get_image_sparse_memory_requirements2_len(
                &vk::ImageSparseMemoryRequirementsInfo2::default().image(image),
            ),
            gpu.extension(khr::maintenance4::Device::new).get_device_image_sparse_memory_requirements_len(&ahead),
        ];
        assert_eq!(counts, [0; 5]);
    });
}

fn passes_clear(gpu: &Gpu) {
    let (format, general, clear) = (vk::Format::R8_UINT, vk::ImageLayout::GENERAL, vk::AttachmentLoadOp::CLEAR);
    let shape = Shape { usage: vk::ImageUsageFlags::COLOR_ATTACHMENT, ..Shape::flat(Format::R8Uint, 4, 2) };
    let (picture, one) = (Picture::new(gpu, shape, &[9; 8]), vk::SampleCountFlags::TYPE_1);
    let first = vk::AttachmentDescription::default().format(format).samples(one).load_op(clear);
    let first = [first.initial_layout(general).final_layout(general)];
    let second = vk::AttachmentDescription2::default().format(format).samples(one).load_op(clear);
    let second = [second.initial_layout(general).final_layout(general)];
    let (subpasses, subpasses2) = ([Default::default(); 2], [Default::default(); 2]);
    unsafe {
        let passes = [
            gpu.create_render_pass(
                &vk::RenderPassCreateInfo::default().attachments(&first).subpasses(&subpasses),
                None,
            ),
            gpu.create_render_pass2(
                &vk::RenderPassCreateInfo2::default().attachments(&second).subpasses(&subpasses2),
                None,
            ),
        ];
        for (x, pass) in (1..).zip(passes.map(|pass| gpu.own(pass, Device::destroy_render_pass))) {
            assert_eq!(gpu.get_render_area_granularity(pass).width, 1);
            let views = [picture.view(gpu)];
            let info = vk::FramebufferCreateInfo::default().render_pass(pass).attachments(&views).width(4).height(2);
            let framebuffer = gpu.own(gpu.create_framebuffer(&info.layers(1), None), Device::destroy_framebuffer);
            let area = vk::Rect2D { offset: vk::Offset2D { x, y: 1 }, extent: vk::Extent2D { width: 2, height: 1 } };
            let values = [vk::ClearValue { color: vk::ClearColorValue { uint32: [x as u32; 4] } }];
            let begin = vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(framebuffer);
            let begin = begin.render_area(area).clear_values(&values);
            gpu.run(|commands| {
                if x == 1 {
                    gpu.cmd_begin_render_pass(commands, &begin, Default::default());
                    gpu.cmd_next_subpass(commands, Default::default());
                    gpu.cmd_end_render_pass(commands);
                } else {
                    gpu.cmd_begin_render_pass2(commands, &begin, &Default::default());
                    gpu.cmd_next_subpass2(commands, &Default::default(), &Default::default());
                    gpu.cmd_end_render_pass2(commands, &Default::default());
                }
            });
        }
    }
    assert_eq!(picture.read(gpu), [9, 9, 9, 9, 9, 1, 2, 2]);
}

#[test]
fn a_graphics_queue_is_there_on_request_and_can_only_clear() {
    let body = || {
        on_ours(Checks::Validated, |gpu| unsafe {
            let families = gpu.session.instance.get_physical_device_queue_family_properties(gpu.physical);
            assert!(families[0].queue_flags.contains(vk::QueueFlags::GRAPHICS));
            passes_clear(gpu);

            let (pool, mut samples) = (query_pool(gpu, vk::QueryType::OCCLUSION, 1), [9_u32]);
            gpu.run(|commands| {
                gpu.cmd_set_scissor(commands, 0, &[Default::default()]);
                gpu.cmd_set_line_width(commands, 1.0);
                gpu.cmd_set_depth_bias(commands, 0.0, 0.0, 0.0);
                gpu.cmd_set_blend_constants(commands, &[0.0; 4]);
                gpu.cmd_set_depth_bounds(commands, 0.0, 1.0);
                gpu.cmd_set_stencil_compare_mask(commands, vk::StencilFaceFlags::FRONT, 0);
                gpu.cmd_set_stencil_write_mask(commands, vk::StencilFaceFlags::FRONT, 0);
                gpu.cmd_set_stencil_reference(commands, vk::StencilFaceFlags::FRONT, 0);
                gpu.cmd_reset_query_pool(commands, pool, 0, 1);
                gpu.cmd_begin_query(commands, pool, 0, Default::default());
                gpu.cmd_end_query(commands, pool, 0);
            });
            gpu.get_query_pool_results(pool, 0, &mut samples, vk::QueryResultFlags::WAIT).unwrap();
            assert_eq!(samples, [0]);
        });
    };
    with_variables(&[("LANELIFT_GRAPHICS_QUEUE", "1")], body, |_| {});
}

/// No valid program can make these calls on this device, so the layer would stop them.
#[test]
fn what_is_not_offered_fails_cleanly() {
    on_ours(Checks::None, |gpu| unsafe {
        let (pipelines, error) =
            gpu.create_graphics_pipelines(Default::default(), &[Default::default(); 2], None).unwrap_err();
        assert_eq!((pipelines, error), (vec![vk::Pipeline::null(); 2], vk::Result::ERROR_UNKNOWN));
        gpu.session.expect_message("graphics pipelines");
        assert!(gpu.queue_bind_sparse(*gpu.queue.lock().unwrap(), &[], Default::default()).is_err());
        gpu.session.expect_message("sparse");

        let (image, buffer, general) = (image(gpu), gpu.words(&[0; 8]).buffer, vk::ImageLayout::GENERAL);
        let refused: [(&str, &dyn Fn(vk::CommandBuffer)); _] = [
            ("multisampled", &|commands| gpu.cmd_resolve_image(commands, image, general, image, general, &[])),
            ("drawing", &|commands| gpu.cmd_clear_attachments(commands, &[], &[])),
            ("drawing", &|commands| gpu.cmd_draw(commands, 3, 1, 0, 0)),
            ("drawing", &|commands| gpu.cmd_draw_indexed(commands, 3, 1, 0, 0, 0)),
            ("drawing", &|commands| gpu.cmd_draw_indirect(commands, buffer, 0, 1, 0)),
            ("drawing", &|commands| gpu.cmd_draw_indexed_indirect(commands, buffer, 0, 1, 0)),
            ("drawing", &|commands| gpu.cmd_draw_indirect_count(commands, buffer, 0, buffer, 0, 1, 0)),
            ("drawing", &|commands| gpu.cmd_draw_indexed_indirect_count(commands, buffer, 0, buffer, 0, 1, 0)),
        ];
        for (cause, record) in refused {
            assert_eq!(gpu.try_record(record), Err(vk::Result::ERROR_UNKNOWN));
            gpu.session.expect_message(cause);
        }

        gpu.run(|commands| {
            gpu.cmd_set_viewport(commands, 0, &[Default::default()]);
            gpu.cmd_bind_index_buffer(commands, buffer, 0, Default::default());
            gpu.cmd_bind_vertex_buffers(commands, 0, &[buffer], &[0]);
        });
        gpu.own(gpu.create_framebuffer(&Default::default(), None), Device::destroy_framebuffer);
        for (info, cause) in [
            (image_info().format(vk::Format::BC7_UNORM_BLOCK), "compressed images"),
            (image_info().format(vk::Format::ASTC_6X6_SRGB_BLOCK), "compressed images"),
            (image_info().samples(vk::SampleCountFlags::TYPE_4), "multisampled images"),
            (image_info().mip_levels(0), "mip levels"),
            (image_info().extent(vk::Extent3D { width: !0, height: !0, depth: 1 }).array_layers(!0), "2040 MiB"),
        ] {
            assert!(gpu.create_image(&info, None).is_err());
            gpu.session.expect_message(cause);
        }
        gpu.own(
            gpu.create_sampler_ycbcr_conversion(&Default::default(), None),
            Device::destroy_sampler_ycbcr_conversion,
        );
        let (info, memory) = (vk::BufferDeviceAddressInfo::default().buffer(buffer), gpu.memory(64));
        let capture = gpu.get_device_memory_opaque_capture_address(
            &vk::DeviceMemoryOpaqueCaptureAddressInfo::default().memory(memory),
        );
        assert_eq!([gpu.get_buffer_opaque_capture_address(&info), capture], [0; 2]);
        assert_eq!(gpu.get_device_memory_commitment(memory), 64);
        assert!(gpu.get_device_group_peer_memory_features(0, 0, 0).contains(vk::PeerMemoryFeatureFlags::COPY_DST));
    });
}
