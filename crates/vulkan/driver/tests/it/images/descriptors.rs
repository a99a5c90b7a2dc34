//! Views, and the ways of telling a shader its images and samplers.

use ash::vk::{ComponentSwizzle as Swizzle, Filter, SamplerAddressMode as Address};

use super::*;

const SAMPLE: [&str; 2] = ["layout(binding = 2) uniform sampler2D t;", "put(textureLod(t, p.xy, lod));"];

#[test]
fn one_pipeline_meets_many_views_and_samplers() {
    let run = |gpu: &Gpu, (): &()| {
        let picture = Picture::of_noise(gpu, Shape::of(Format::Rgba8Unorm, ViewType::TYPE_2D_ARRAY));
        let view = |format, level, layer, components| {
            picture.view_with(gpu, |info| {
                let range = picture.shape.all().base_mip_level(level).level_count(!0).base_array_layer(layer);
                *info =
                    info.view_type(ViewType::TYPE_2D).format(vulkan(format)).subresource_range(range.layer_count(1));
                info.components = components;
            })
        };
        let swizzled = vk::ComponentMapping { r: Swizzle::A, g: Swizzle::ONE, b: Swizzle::IDENTITY, a: Swizzle::R };
        let views = [
            view(Format::Rgba8Unorm, 0, 0, Default::default()),
            view(Format::Rgba8Unorm, 1, 2, swizzled),
            view(Format::Rg16Snorm, 0, 1, Default::default()),
        ];
        let samplers =
            [Address::REPEAT, Address::CLAMP_TO_EDGE].map(|it| sampler(gpu, &sampler_info(Filter::NEAREST, it)));
        let probe = Probe::new(gpu, &[binding(2, Type::COMBINED_IMAGE_SAMPLER)], SAMPLE[0], SAMPLE[1]);
        let with = |(view, state): (usize, usize)| {
            probe.run(gpu, &[Given::sampled(views[view], samplers[state])], &points(64))
        };
        Some([(0, 0), (1, 0), (0, 1), (2, 1), (0, 0)].map(with).concat())
    };
    compare(&[()], run, |()| Some(1e-6));
}

#[test]
fn arrays_of_every_type_take_any_index() {
    let run = |gpu: &Gpu, (): &()| {
        let picture = |format, width| Picture::of_noise(gpu, Shape::flat(format, width, 4));
        let sampled = [(Format::Rgba8Unorm, 7), (Format::R16Float, 3), (Format::Rgba8Unorm, 5)];
        let sampled = sampled.map(|(format, width)| (picture(format, width).view(gpu), vk::Sampler::null()));
        let samplers =
            [Address::REPEAT, Address::MIRRORED_REPEAT].map(|it| sampler(gpu, &sampler_info(Filter::NEAREST, it)));
        let stored = [8, 5].map(|width| Picture::of_noise(gpu, Shape::flat(Format::R32Float, width, 8).storage()));
        let words = gpu.words(&to_words(&Shape::flat(Format::R32Float, 32, 1).noise()));
        let given = [
            Given::Images(Type::SAMPLED_IMAGE, sampled.into()),
            Given::Images(Type::SAMPLER, samplers.map(|sampler| (vk::ImageView::null(), sampler)).into()),
            Given::Images(Type::STORAGE_IMAGE, stored.map(|it| (it.view(gpu), vk::Sampler::null())).into()),
            Given::Texels(
                Type::UNIFORM_TEXEL_BUFFER,
                [0, 32].map(|at| buffer_view(gpu, words, Format::R32Float, at)).into(),
            ),
        ];
        let declarations = "
            layout(binding = 2) uniform texture2D t[]; layout(binding = 3) uniform sampler s[2];
            layout(binding = 4, r32f) uniform image2D o[2]; layout(binding = 5) uniform textureBuffer b[];";
        let body = "
            put(textureLod(nonuniformEXT(sampler2D(t[nonuniformEXT(i % 3)], s[nonuniformEXT(i % 2)])), p.xy, 0));
            imageStore(o[nonuniformEXT(i / 3 % 2)], ivec2(i % 8, i / 8), texelFetch(b[nonuniformEXT(i % 2)], int(i % 20)));";
        Some(
            [probe(gpu, &given, declarations, body, &points(64)), stored[0].colors(gpu), stored[1].colors(gpu)]
                .concat(),
        )
    };
    compare(&[()], run, |()| Some(1e-6));
}

#[test]
fn an_immutable_sampler_overrides_what_is_written_and_a_null_image_reads_zero() {
    let run = |gpu: &Gpu, (): &()| {
        let view = Picture::of_noise(gpu, Shape::flat(Format::Rgba16Float, 7, 4)).view(gpu);
        let [fixed, ignored] =
            [Address::MIRRORED_REPEAT, Address::REPEAT].map(|it| [sampler(gpu, &sampler_info(Filter::NEAREST, it))]);
        let bindings = [binding(2, Type::COMBINED_IMAGE_SAMPLER).immutable_samplers(&fixed)];
        let probe = Probe::new(
            gpu,
            &bindings,
            SAMPLE[0],
            "put(textureLod(t, p.xy, lod).rgbb); put(vec4(textureSize(t, 0).xyxy));",
        );
        Some(
            [view, vk::ImageView::null()]
                .map(|view| probe.run(gpu, &[Given::sampled(view, ignored[0])], &points(64)))
                .concat(),
        )
    };
    compare(&[()], run, |()| Some(1e-6));
}

#[test]
fn a_view_that_does_not_suit_the_shader_is_refused_by_binding_and_cause() {
    on_ours(Checks::None, |gpu| {
        let probe = Probe::new(gpu, &[binding(2, Type::COMBINED_IMAGE_SAMPLER)], SAMPLE[0], SAMPLE[1]);
        let (state, words) = (sampler(gpu, &Default::default()), gpu.words(&[0; 512]));
        for (shape, cause) in [
            (Shape::flat(Format::R8Uint, 4, 4), "r8uint"),
            (Shape::of(Format::R8Unorm, ViewType::TYPE_3D), "0:2 is 7x4x5"),
        ] {
            let given = Given::sampled(Picture::of_noise(gpu, shape).view(gpu), state);
            let recorded = gpu.try_record(|commands| {
                gpu.bind(commands, probe.kernel, &[words.whole(); 2]);
                given.push(gpu, commands, probe.kernel.layout, 2);
                unsafe { gpu.cmd_dispatch(commands, 1, 1, 1) };
            });
            assert!(recorded.is_err());
            gpu.session.expect_message(cause);
        }
    });
}
