//! Every shape, filter and address mode, and the other ways to sample.

use ash::vk::{Filter, SamplerAddressMode as Address, SamplerMipmapMode as Mipmap};

use super::*;

/// Weights need only 8 bits along each of four axes, and texels differ by up to 4.
pub const FILTERED: f32 = 4.0 * 4.0 / 256.0 / 2.0;

/// The points for a shape. A cube's have a safe place on each face in turn, and layers lie clear of a half.
fn points_for(ty: ViewType) -> Vec<Point> {
    let mut points = points(256);
    for (index, (place, _)) in points.iter_mut().enumerate() {
        let layer = [-1.0, 0.0, 0.4, 0.6, 1.2, 2.0, 7.0][index % 7];
        match ty {
            ViewType::TYPE_1D_ARRAY => place[1] = layer,
            ViewType::TYPE_2D_ARRAY => place[2] = layer,
            ViewType::CUBE | ViewType::CUBE_ARRAY => {
                let mut direction = place.map(|at| 3.0 * (2.0 * at.rem_euclid(1.0) - 1.0));
                direction[index % 3] = if index % 6 < 3 { 3.0 } else { -3.0 };
                *place = [direction[0], direction[1], direction[2], layer];
            }
            _ => {}
        }
    }
    points
}

#[test]
fn every_shape_filter_and_address_mode() {
    let mut cases = Vec::new();
    for format in [Format::Rgba32Float, Format::Rgba8Unorm] {
        for ty in VIEW_TYPES {
            for [filter, mipmap] in [[0, 0], [1, 0], [0, 1], [1, 1]] {
                let (filter, mipmap) = (Filter::from_raw(filter), Mipmap::from_raw(mipmap));
                cases.extend((0..5).map(|address| (format, ty, filter, mipmap, Address::from_raw(address))));
            }
        }
    }
    let run = |gpu: &Gpu, &(format, ty, filter, mipmap, address): &(Format, ViewType, Filter, Mipmap, Address)| {
        let info = sampler_info(filter, address).mipmap_mode(mipmap).border_color(vk::BorderColor::FLOAT_OPAQUE_BLACK);
        let given = [Given::sampled(Picture::of_noise(gpu, Shape::of(format, ty)).view(gpu), sampler(gpu, &info))];
        let (name, axes) = glsl_of(ty);
        let declarations = format!("layout(binding = 2) uniform sampler{name} t;");
        Some(probe(gpu, &given, &declarations, &format!("put(textureLod(t, p.{axes}, lod));"), &points_for(ty)))
    };
    let is_blended = |filter, mipmap| filter == Filter::LINEAR || mipmap == Mipmap::LINEAR;
    compare(&some(cases, 33), run, |&(_, _, filter, mipmap, _)| {
        Some(if is_blended(filter, mipmap) { FILTERED } else { 1e-6 })
    });
}

struct Case {
    name: &'static str,
    format: Format,
    ty: ViewType,
    glsl_type: &'static str,
    sampler: vk::SamplerCreateInfo<'static>,
    reduction: vk::SamplerReductionMode,
    declarations: &'static str,
    body: &'static str,
}

impl Debug for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

#[rustfmt::skip]
fn other_ways() -> Vec<Case> {
    let (nearest, linear) = (sampler_info(Filter::NEAREST, Address::REPEAT), sampler_info(Filter::LINEAR, Address::CLAMP_TO_EDGE));
    let case = |name, sampler, body| {
        let (format, ty, reduction) = (Format::Rgba32Float, ViewType::TYPE_2D, vk::SamplerReductionMode::WEIGHTED_AVERAGE);
        Case { name, format, ty, glsl_type: "sampler2D", sampler, reduction, declarations: "", body }
    };
    let shaped = |ty, glsl_type, case| Case { ty, glsl_type, ..case };
    let depth = |case: Case| Case { format: Format::Depth32Float, ..case };
    let comparing = |info: vk::SamplerCreateInfo<'static>, op| info.compare_enable(true).compare_op(vk::CompareOp::from_raw(op));
    let bordered = sampler_info(Filter::NEAREST, Address::CLAMP_TO_BORDER);
    let mut cases = vec![
        case("gather", linear, "put(textureGather(t, p.xy, 2)); put(textureGatherOffset(t, p.xy, ivec2(i % 5, -2), 1));"),
        case("gather offsets", nearest, "const ivec2 o[4] = {{1, 2}, {-3, 0}, {0, 0}, {5, -1}}; put(textureGatherOffsets(t, p.xy, o, 3));"),
        shaped(ViewType::CUBE, "samplerCube", case("gather from a cube", linear, "put(textureGather(t, p.xyz * vec3(i % 3 == 0 ? 1.3 : 1, i % 3 == 1 ? 1.3 : 1, i % 3 == 2 ? 1.3 : 1), 1));")),
        case("offsets", nearest, "put(textureLodOffset(t, p.xy, lod, ivec2(-3, 2))); put(texelFetchOffset(t, ivec2(i % 3, 1), 0, ivec2(2, 1)));"),
        case("projection", linear, "put(textureProjLod(t, vec3(p.xy * 4, 4), lod));"),
        case("gradients", nearest, "float g = exp2(floor(lod)); put(textureGrad(t, p.xy, vec2(g / 7, 0), vec2(0, g / 8)));"),
        shaped(ViewType::TYPE_3D, "sampler3D", case("gradients in a box", nearest, "float g = exp2(floor(lod)); put(textureGrad(t, p.xyz, vec3(0, 0, g / 5), vec3(0.01)));")),
        shaped(ViewType::CUBE, "samplerCube", case("gradients on a cube", nearest, "vec3 g = vec3(0); g[(i + 1) % 3] = exp2(floor(lod)) * 6 / 5; put(textureGrad(t, p.xyz, g, vec3(0)));")),
        case("two filters", linear.mag_filter(Filter::NEAREST), "put(textureLod(t, p.xy, lod));"),
        case("bias and clamps", linear.mipmap_mode(Mipmap::LINEAR).mip_lod_bias(0.5).min_lod(0.25).max_lod(1.5), "put(textureLod(t, p.xy, lod));"),
        case("a mode for each axis", nearest.address_mode_v(Address::MIRRORED_REPEAT), "put(textureLod(t, p.xy, 0));"),
        case("unnormalised", linear.unnormalized_coordinates(true).max_lod(0.0), "put(textureLod(t, p.xy * 5, 0));"),
        Case { format: Format::Rg16Sint, glsl_type: "isampler2D", ..case("a border of integers", bordered.border_color(vk::BorderColor::INT_OPAQUE_WHITE), "put(vec4(textureLod(t, p.xy, lod)));") },
        Case { reduction: vk::SamplerReductionMode::MIN, format: Format::R32Float, ..case("minimum", linear, "put(textureLod(t, p.xy, 0));") },
        Case { reduction: vk::SamplerReductionMode::MAX, format: Format::R32Float, ..case("maximum", linear, "put(textureLod(t, p.xy, 0));") },
        shaped(ViewType::TYPE_2D_ARRAY, "sampler2DArray", case("sizes and levels", nearest, "put(vec4(textureSize(t, int(i % 3)), textureQueryLevels(t))); put(texelFetch(t, ivec3(i % 4, i / 4 % 3, i % 5), int(i / 7 % 3)));")),
        depth(shaped(ViewType::TYPE_2D, "sampler2DShadow", case("filtered comparison", comparing(linear, 1), "put(vec4(textureLod(t, vec3(p.xy, fract(p.w)), lod))); put(textureGather(t, p.xy, fract(p.w)));"))),
        depth(shaped(ViewType::CUBE, "samplerCubeShadow", case("comparison on a cube", comparing(nearest, 4), "put(vec4(textureGrad(t, vec4(p.xyz, 0.4567), vec3(0), vec3(0))));"))),
        Case { declarations: "layout(local_size_x = 8, local_size_y = 8, derivative_group_quadsNV) in;", ..case("derivatives in quads", nearest, "put(vec4(dFdxFine(p.x), dFdyFine(p.y), fwidthFine(p.z), 1)); put(texture(t, vec2(gl_LocalInvocationID.xy) * vec2(2.0 / 7, 0.25) + 0.05));") },
        Case { declarations: "layout(local_size_x = 64, derivative_group_linearNV) in;", ..case("derivatives in a row", nearest, "put(vec4(dFdxFine(p.x), dFdyFine(p.y), dFdxCoarse(float(3 * i)), dFdy(float(i))));") },
    ];
    let compared = |op| depth(shaped(ViewType::TYPE_2D, "sampler2DShadow", case("each comparison", comparing(nearest, op), "put(vec4(1, 1, textureLod(t, vec3(p.xy, 0.4567), 0), textureLod(t, vec3(0.05, 0.05, 0.4567), 0)));")));
    cases.extend((0..8).map(compared));
    cases
}

#[test]
fn gathers_gradients_comparisons_and_derivatives() {
    let run = |gpu: &Gpu, case: &Case| {
        let mut reduction = vk::SamplerReductionModeCreateInfo::default().reduction_mode(case.reduction);
        let levels = if case.sampler.unnormalized_coordinates == vk::TRUE { 1 } else { 3 };
        let view = Picture::of_noise(gpu, Shape { levels, ..Shape::of(case.format, case.ty) }).view(gpu);
        let given = [Given::sampled(view, sampler(gpu, &{ case.sampler }.push_next(&mut reduction)))];
        let declarations = format!("{} layout(binding = 2) uniform {} t;", case.declarations, case.glsl_type);
        Some(probe(gpu, &given, &declarations, case.body, &points_for(case.ty)))
    };
    with_graphics(|| compare(&some(other_ways(), 6), run, |_| Some(FILTERED)));
}
