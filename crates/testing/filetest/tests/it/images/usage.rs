//! Arrays, functions, atomics, queries and derivatives, against known values.

use lanelift::image::{Address, Filter, Sampler, SamplerChoice};

use super::*;

fn floats(numbers: impl IntoIterator<Item = f32>) -> Vec<u8> {
    numbers.into_iter().flat_map(f32::to_le_bytes).collect()
}

/// Runs a job, and compares the start of one piece of its memory.
#[track_caller]
fn expect(job: &Job, index: usize, wanted: &[u8]) {
    let wanted = from_words(wanted);
    // A relaxed difference of zero may have either sign.
    let is_equal = |(&found, &wanted): (&u32, &u32)| found == wanted || (found, wanted) == ((-0f32).to_bits(), 0);
    let check = |memory: &[Vec<u8>]| match &from_words(&memory[index])[..wanted.len()] {
        found if found.iter().zip(&wanted).all(is_equal) => Ok(()),
        found => Err(format!("{found:x?}, not {wanted:x?}")),
    };
    let all = runners(&checked());
    let chosen = some(all.iter());
    assert_no_faults(&faults_in(&chosen, |&runner| job.faults([runner], check)));
}

#[test]
fn each_invocation_picks_its_own_image_and_sampler() {
    let mut job = Job::new(
        "layout(local_size_x = 10) in;
        layout(binding = 0) buffer Results { float results[]; };
        layout(binding = 1) uniform texture2D images[];
        layout(binding = 2) uniform sampler samplers[2];
        float look(texture2D image, sampler state) { return textureLod(sampler2D(image, state), vec2(1.25, 0), 0).r; }
        void main() {
            results[id.x] = look(images[nonuniformEXT(id.x / 2)], samplers[nonuniformEXT(id.x % 2)]);
            results[10 + id.x] = textureSize(images[nonuniformEXT(id.x)], 0).x + texelFetch(images[1], ivec2(1, 0), 0).r;
        }",
        [1; 3],
    );
    job.memory.push(vec![0xff; 80]);
    job.choose(1, &[Format::R32Float, Format::R16Float, Format::R32Float, Format::R32Float].map(View::from));
    let states = [Address::Repeat, Address::ClampToEdge].map(|address| Sampler::new(Filter::Nearest, address));
    job.choice.samplers.push(SamplerChoice { set: 0, binding: 2, states: states.into() });
    job.add_image(&Layout::new(Format::R32Float, 2, 1), &floats([1.0, 2.0]));
    job.add_image(&Layout::new(Format::R16Float, 2, 1), &[0, 0x42, 0, 0x44]);
    job.add_image(&Layout::new(Format::R32Float, 0, 0), &[]);
    job.add_image(&Layout::new(Format::R32Float, 5, 1), &floats([5.0, 6.0, 7.0, 8.0, 9.0]));
    let (colors, widths) = ([1, 2, 3, 4, 0, 0, 6, 9, 0, 0], [6, 6, 4, 9, 4, 4, 4, 4, 4, 4]);
    expect(&job, 0, &floats(colors.into_iter().chain(widths).map(|number| number as f32)));
}

#[test]
fn atomics_and_texel_buffers_drop_what_is_out_of_range() {
    let mut job = Job::new(
        "layout(local_size_x = 32) in;
        layout(binding = 0) uniform usamplerBuffer bytes;
        layout(binding = 1, r32ui) uniform uimage2DArray counts[2];
        void main() {
            int value = int(texelFetch(bytes, int(id.x)).r);
            imageAtomicAdd(counts[nonuniformEXT(value & 1)], ivec3(value / 2 % 4, 0, value / 8), 1u);
        }",
        [2, 1, 1],
    );
    job.choose(0, &[Format::R8Uint.into()]);
    job.add_image(&Layout::new(Format::R8Uint, 60, 1), &Vec::from_iter((0..64).map(|index| index % 20)));
    for _ in 0..2 {
        job.add_image(&Layout::packed(Format::R32Uint, [3, 1, 1], 2, 1), &[0; 28]);
    }
    expect(&job, 1, &words(&[7, 3, 3, 3, 3, 3, 0]));
}

#[test]
fn queries_give_sizes_and_levels() {
    let mut job = Job::new(
        "layout(binding = 0) buffer Results { ivec4 results[]; };
        layout(binding = 1) uniform samplerCubeArray cubes;
        layout(binding = 2) uniform sampler3D box;
        layout(binding = 3) uniform writeonly image1DArray rows;
        void main() {
            results[id.x] = ivec4(textureSize(box, int(id.x)), textureQueryLevels(box));
            results[4] = ivec4(textureSize(cubes, 1), 0);
            results[5] = imageSize(rows).xyxy;
        }",
        [4, 1, 1],
    );
    job.memory.push(vec![0; 96]);
    for (extent, layers, levels) in [([6, 6, 1], 12, 2), ([9, 2, 5], 1, 3), ([7, 1, 1], 3, 1)] {
        let layout = Layout::packed(Format::Rgba8Unorm, extent, layers, levels);
        job.add_image(&layout, &vec![0; layout.bytes()]);
    }
    expect(
        &job,
        0,
        &words([[9, 2, 5, 3], [4, 1, 2, 3], [2, 1, 1, 3], [0, 0, 0, 3], [3, 3, 2, 0], [7, 3, 7, 3]].as_flattened()),
    );
}

#[test]
fn derivatives_are_taken_within_quads_and_choose_the_level() {
    for (grouping, size, place) in
        [("quads", [6, 4], "id.xy"), ("linear", [24, 1], "id.x / 4 * 2 + id.x % 2, id.x / 2 % 2")]
    {
        let mut job = Job::new(
            &format!(
                "#extension GL_NV_compute_shader_derivatives : require
                layout(local_size_x = {}, local_size_y = {}) in;
                layout(derivative_group_{grouping}NV) in;
                layout(binding = 0) buffer Results {{ vec4 results[]; }};
                layout(binding = 1) uniform sampler2D image;
                void main() {{
                    vec2 p = vec2({place});
                    float v = p.x * p.x * p.y, lod = textureQueryLod(image, p / 2).y;
                    float levels = texture(image, p / 4).r + 10 * texture(image, p / 4, 1.0).r + 1000 * round(lod);
                    results[gl_WorkGroupID.x * 24 + gl_LocalInvocationIndex] =
                        vec4(dFdxFine(v), dFdyCoarse(v), fwidthFine(v), levels);
                }}",
                size[0], size[1]
            ),
            [2, 1, 1],
        );
        job.memory.push(vec![0; 48 * 16]);
        job.choose(1, &[Format::R32Float.into()]);
        job.choice.samplers.push(SamplerChoice {
            set: 0,
            binding: 1,
            states: vec![Sampler::new(Filter::Nearest, Address::Repeat)],
        });
        let levels = [(64, 5.0), (16, 6.0), (4, 7.0)].into_iter().flat_map(|(count, value)| vec![value; count]);
        job.add_image(&Layout::packed(Format::R32Float, [8, 8, 1], 1, 3), &floats(levels));
        let result = |index: i32| {
            let (x, y) = if grouping == "quads" {
                (index / 24 * 6 + index % 6, index % 24 / 6)
            } else {
                (index / 4 * 2 + index % 2, index / 2 % 2)
            };
            let (left, along_x) = (x & !1, (2 * (x & !1) + 1) * y);
            [along_x, left * left, along_x + x * x, 2076].map(|number| number as f32)
        };
        expect(&job, 0, &floats((0..48).flat_map(result)));
    }
}
