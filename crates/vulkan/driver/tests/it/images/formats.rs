//! Every format, in every use that a shader has for it.

use super::transfer::one_step;
use super::*;

/// The prefix of GLSL's types for the format. 64-bit formats have their own test.
fn prefix(format: Format) -> Option<&'static str> {
    match format.sampled_type() {
        SampledType::Float => Some(""),
        SampledType::Uint => Some("u"),
        SampledType::Sint => Some("i"),
        _ => None,
    }
}

/// Reading is exact, but for the sRGB curve and the last bits of a quotient.
fn read_tolerance(&format: &Format) -> Option<f32> {
    one_step(format).map(|step| if format.numeric() == lanelift::image::Numeric::Srgb { step / 2.0 } else { 1e-6 })
}

#[test]
fn every_format_is_fetched() {
    let run = |gpu: &Gpu, &format: &Format| {
        needs(gpu, format, Features::SAMPLED_IMAGE)?;
        let picture = Picture::of_noise(gpu, Shape::flat(format, 12, 9));
        let given = [Given::Images(Type::SAMPLED_IMAGE, vec![(picture.view(gpu), vk::Sampler::null())])];
        let declarations = format!("layout(binding = 2) uniform {}texture2D t;", prefix(format)?);
        // Only the red of a depth or a stencil is defined.
        let channels = if picture.shape.aspect() == vk::ImageAspectFlags::COLOR { "rgba" } else { "rrrr" };
        let body = format!("put(texelFetch(t, ivec2(i % 12, i / 12 % 9), 0).{channels});");
        Some(probe(gpu, &given, &declarations, &body, &points(128)))
    };
    with_graphics(|| compare(&some(Format::ALL.iter().copied(), 9), run, read_tolerance));
}

#[test]
fn every_format_is_filtered() {
    let run = |gpu: &Gpu, &format: &Format| {
        needs(gpu, format, Features::SAMPLED_IMAGE_FILTER_LINEAR)?;
        let picture = Picture::of_noise(gpu, Shape::flat(format, 7, 4));
        let info = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_BORDER);
        let given =
            [Given::sampled(picture.view(gpu), sampler(gpu, &info.border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE)))];
        let body = format!("put(textureLod(t, p.xy, 0).{});", if format.is_depth() { "rrrr" } else { "rgba" });
        Some(probe(gpu, &given, "layout(binding = 2) uniform sampler2D t;", &body, &points(128)))
    };
    with_graphics(|| compare(&some(Format::ALL.iter().copied(), 13), run, |_| Some(super::sampling::FILTERED)));
}

#[test]
fn every_format_is_loaded_and_stored() {
    let run = |gpu: &Gpu, &format: &Format| {
        needs(gpu, format, Features::STORAGE_IMAGE)?;
        let shape = Shape::flat(format, 9, 7).storage();
        let ([from, to], random, prefix) =
            ([(); 2].map(|()| Picture::of_noise(gpu, shape)), &mut Random(2), prefix(format)?);
        let colors: Vec<_> = (0..64).map(|_| (random_color(format, random).map(f32::from_bits), 0.0)).collect();
        let declarations = format!(
            "layout(binding = 2) readonly uniform {prefix}image2D from; layout(binding = 3) writeonly uniform {prefix}image2D to;"
        );
        let color = if prefix.is_empty() { "p".into() } else { format!("{prefix}vec4(floatBitsToUint(p))") };
        // The last place lies outside.
        let body = format!("ivec2 at = ivec2(i % 9, i / 9); put(imageLoad(from, at)); imageStore(to, at, {color});");
        let loaded = probe(gpu, &[from, to].map(|it| Given::storage(it.view(gpu))), &declarations, &body, &colors);
        Some([loaded, to.colors(gpu)].concat())
    };
    compare(&some(Format::ALL.iter().copied(), 8), run, |&format| one_step(format));
}

#[test]
fn every_format_is_a_texel_buffer() {
    let run = |gpu: &Gpu, &format: &Format| {
        let (features, prefix) = (properties(gpu, format).buffer_features, prefix(format)?);
        features.contains(Features::UNIFORM_TEXEL_BUFFER).then_some(())?;
        let is_stored =
            !matches!(format.numeric(), lanelift::image::Numeric::Srgb | lanelift::image::Numeric::SharedExponent);
        (!is_stored || features.contains(Features::STORAGE_TEXEL_BUFFER)).then_some(())?;
        let noise = to_words(&Shape::flat(format, 64, 1).noise());
        let (from, to) = (gpu.words_for(vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER, &noise), gpu.words(&noise));
        let mut given = vec![Given::Texels(Type::UNIFORM_TEXEL_BUFFER, vec![buffer_view(gpu, from, format, 16)])];
        let mut declarations = format!("layout(binding = 2) uniform {prefix}textureBuffer from;");
        let mut body = String::from("int at = int(i) % textureSize(from); put(texelFetch(from, at));");
        if is_stored {
            given.push(Given::Texels(Type::STORAGE_TEXEL_BUFFER, vec![buffer_view(gpu, to, format, 32)]));
            declarations += &format!("layout(binding = 3) writeonly uniform {prefix}imageBuffer to;");
            body += "imageStore(to, int(i), texelFetch(from, at));";
        }
        Some([probe(gpu, &given, &declarations, &body, &points(64)), decode(format, &to_bytes(to))].concat())
    };
    compare(&some(Format::ALL.iter().copied(), 14), run, read_tolerance);
}

#[test]
fn storage_images_of_every_shape_are_measured_read_and_updated() {
    let run = |gpu: &Gpu, &ty: &ViewType| {
        let shape = Shape::of(Format::R32Uint, ty).storage();
        let [from, to] = [(); 2].map(|()| Picture::of_noise(gpu, shape));
        let level = |picture: Picture, level| {
            Given::storage(
                picture
                    .view_with(gpu, |info| info.subresource_range = shape.all().base_mip_level(level).level_count(1)),
            )
        };
        let (name, axes) = glsl_of(ty);
        let (axes, size) = match axes.len().min(3) {
            1 => ("x", "xxxx"),
            2 => ("xy", "xyxy"),
            _ => ("xyz", if ty == ViewType::CUBE { "xyxy" } else { "xyzz" }),
        };
        let declarations = format!(
            "layout(binding = 2, r32ui) uniform uimage{name} from; layout(binding = 3, r32ui) uniform uimage{name} to;"
        );
        let body = format!(
            "ivec3 at = ivec3(floor(p.xyz * 4)); put(uvec4(imageSize(from).{size})); put(imageLoad(from, at.{axes}).rrrr);
            imageAtomicAdd(to, at.{axes}, i);"
        );
        Some([probe(gpu, &[level(from, 0), level(to, 1)], &declarations, &body, &points(128)), to.colors(gpu)].concat())
    };
    compare(&some(VIEW_TYPES.into_iter().rev(), 3), run, |_| None);
}

/// The rows of the manual's table say what each format is good for.
#[test]
fn the_manual_lists_every_format() {
    on_ours(Checks::Validated, |gpu| {
        let manual = include_str!("../../../../../../docs/vulkan.md");
        for &format in Format::ALL {
            let row = manual.lines().find(|row| row.contains(&format!("`{}`", format.vulkan_name())));
            let row = row.unwrap_or_else(|| panic!("docs/vulkan.md lacks {}", format.vulkan_name()));
            let listed: Vec<_> = row.split('|').skip(2).take(4).map(|cell| cell.trim() == "Yes").collect();
            let vk::FormatProperties { optimal_tiling_features: image, buffer_features, .. } = properties(gpu, format);
            let uses = [Features::SAMPLED_IMAGE_FILTER_LINEAR, Features::STORAGE_IMAGE, Features::STORAGE_IMAGE_ATOMIC];
            let offered = uses.map(|it| image.contains(it)).into_iter().chain([!buffer_features.is_empty()]);
            assert_eq!(listed, offered.collect::<Vec<_>>(), "{format}");
        }
    });
}
