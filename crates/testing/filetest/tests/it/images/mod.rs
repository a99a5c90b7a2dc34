//! Images and samplers, against a model of Vulkan's rules. A sample of the cases runs in the interpreter and on one
//! target, taken in turn. With `LANELIFT_THOROUGH` set, all run everywhere.

mod model;
mod sampling;
mod usage;

use lanelift::image::{Format, ImageChoice, Layout, Numeric, SampledType, View};
use lanelift::{Shader, Specialization, internal};
use lanelift_runner::{Launch, Runner};
use lanelift_testkit::Random;

use crate::support::*;

const PRELUDE: &str = "#version 460
    #extension GL_EXT_nonuniform_qualifier : require
    #extension GL_EXT_samplerless_texture_functions : require
    #extension GL_EXT_shader_image_load_formatted : require
    #define id gl_GlobalInvocationID
";

/// One dispatch. The buffers come before the images, both in `memory` and in what is given back.
struct Job {
    source: String,
    choice: Specialization,
    memory: Vec<Vec<u8>>,
    layouts: Vec<Layout>,
    groups: [u32; 3],
}

impl Job {
    fn new(source: &str, groups: [u32; 3]) -> Job {
        let source = format!("{PRELUDE}{source}");
        Job { source, choice: Specialization::default(), memory: Vec::new(), layouts: Vec::new(), groups }
    }

    fn add_image(&mut self, layout: &Layout, bytes: &[u8]) {
        self.layouts.push(layout.clone());
        self.memory.push(bytes.to_vec());
    }

    fn choose(&mut self, binding: u32, views: &[View]) {
        self.choice.images.push(ImageChoice { set: 0, binding, views: views.to_vec() });
    }

    /// The faults that `check` finds in the memory afterwards, on each of `runners`.
    fn faults<'a>(
        &self,
        runners: impl IntoIterator<Item = &'a Runner>,
        check: impl Fn(&[Vec<u8>]) -> Result<(), String>,
    ) -> Vec<String> {
        let Some(spirv) = lanelift_testkit::glsl(&self.source) else { return Vec::new() };
        let (func, interface) = internal::translate(&Shader::parse(&spirv).unwrap(), &self.choice, &checked()).unwrap();
        let (mut records, mut layouts) = (Vec::new(), self.layouts.iter());
        for binding in &interface.images {
            layouts.by_ref().take(binding.views.len()).for_each(|layout| layout.write_record(binding, &mut records));
        }
        let launch = [Launch::new(self.memory.clone(), records, self.groups)];
        let fault = |runner: &Runner| {
            Some(format!(
                "{runner}: {}",
                runner.dispatch(&func, &launch).remove(0).and_then(|memory| check(&memory)).err()?
            ))
        };
        runners.into_iter().filter_map(fault).collect()
    }
}

/// Every third case, or all if the tests are thorough.
fn some<T>(cases: impl Iterator<Item = T>) -> Vec<T> {
    cases.step_by(if is_thorough() { 1 } else { 3 }).collect()
}

/// The interpreter, which is the first of `all`, and the target whose turn it is.
fn in_turn(all: &[Runner], turn: usize) -> impl Iterator<Item = &Runner> {
    let is_chosen = move |index: usize| index == 0 || is_thorough() || index - 1 == turn % (all.len() - 1);
    all.iter().enumerate().filter(move |&(index, _)| is_chosen(index)).map(|(_, runner)| runner)
}

/// A layout with gaps between its rows, slices and levels.
fn padded(format: Format, extent: [u32; 3], layers: u32, levels: u32) -> Layout {
    let (mut layout, mut end) = (Layout::packed(format, extent, layers, levels), format.bytes());
    for index in 0..levels as usize {
        let ([width, height, slices], level) =
            (layout.level_size(index).map(|size| size as usize), &mut layout.levels[index]);
        (level.offset, level.row_pitch) = (end, (width + 3) * format.bytes());
        level.slice_pitch = (height + 1) * level.row_pitch;
        end += slices * level.slice_pitch;
    }
    layout
}

fn fraction(random: &mut Random) -> f32 {
    random.below(1 << 20) as f32 / (1 << 20) as f32
}

/// What stands before `vec4` and `image2D` for a format.
fn prefix(format: Format) -> &'static str {
    match format.sampled_type() {
        SampledType::Float => "",
        SampledType::Uint => "u",
        _ => "i",
    }
}

#[test]
fn every_format_is_read_and_written() {
    const SIZE: [usize; 2] = [37, 3];
    let all = runners(&checked());
    let formats: Vec<_> =
        some(Format::ALL.iter().filter(|format| format.align() < 8)).into_iter().enumerate().collect();
    assert_no_faults(&faults_in(&formats, |&(turn, &format)| {
        let (g, random) = (prefix(format), &mut Random(turn as u64));
        let mut job = Job::new(
            &format!(
                "layout(local_size_x = 8) in;
                layout(binding = 0) buffer Colors {{ {g}vec4 colors[]; }};
                layout(binding = 1) uniform {g}texture2D from;
                layout(binding = 2) uniform {g}image2D to;
                void main() {{
                    ivec2 at = ivec2(id.xy) - 1;
                    imageStore(to, at, colors[id.y * 40 + id.x]);
                    colors[id.y * 40 + id.x] = texelFetch(from, at, 0);
                }}"
            ),
            [5, 5, 1],
        );
        let word = |_| match (format.sampled_type(), random.below(8)) {
            (SampledType::Float, 0) => random.pick(&[0.0, 1.0, -1.0, 1e-6, 65500.0, 1e9, f32::INFINITY]).to_bits(),
            (SampledType::Float, _) => (fraction(random) * 2.5 - 1.2).to_bits(),
            _ => (random.bits() as i32 >> random.below(32)) as u32,
        };
        let colors: Vec<u32> = (0..40 * 5 * 4).map(word).collect();
        let layout = padded(format, [SIZE[0] as u32, SIZE[1] as u32, 1], 1, 1);
        let texels = random.bytes(layout.bytes());
        job.memory.push(words(&colors));
        for binding in [1, 2] {
            job.choose(binding, &[format.into()]);
            job.add_image(&layout, &texels);
        }
        let faults = job.faults(in_turn(&all, turn), |memory| {
            let (read, mut untouched) = (from_words(&memory[0]), memory[2].clone());
            for (index, (read, color)) in read.as_chunks::<4>().0.iter().zip(colors.as_chunks().0).enumerate() {
                let (x, y) = ((index % 40).wrapping_sub(1), (index / 40).wrapping_sub(1));
                if x >= SIZE[0] || y >= SIZE[1] {
                    compare_words(format, *read, format.decode(&[0; 16]))?;
                    continue;
                }
                let start = layout.levels[0].offset + y * layout.levels[0].row_pitch + x * format.bytes();
                let own = start..start + format.bytes();
                compare_words(format, *read, format.decode(&texels[own.clone()]))?;
                // Near a tie, either neighbour will do.
                let nudged = [1.0, 0.9995, 1.0005].map(|by| {
                    if g.is_empty() { color.map(|word| (f32::from_bits(word) * by).to_bits()) } else { *color }
                });
                let (stored, allowed) =
                    (format.decode(&memory[2][own.clone()]), nudged.map(|color| format.decode(&format.encode(color))));
                for channel in 0..4 {
                    let [low, high] = [allowed[1], allowed[2]].map(|color| f32::from_bits(color[channel]).abs());
                    let is_near = g.is_empty()
                        && format.numeric() != Numeric::Float
                        && (low..=high).contains(&f32::from_bits(stored[channel]).abs());
                    if stored[channel] != allowed[0][channel] && !is_near {
                        return Err(format!("{color:x?} is stored as {stored:x?}, not {:x?}", allowed[0]));
                    }
                }
                untouched[own.clone()].copy_from_slice(&texels[own]);
            }
            if untouched == texels { Ok(()) } else { Err("a gap was written".into()) }
        });
        faults.into_iter().map(|fault| format!("{format} on {fault}")).collect()
    }));
}

/// Integers, 0 and 1 must be exact. Other floats may be a place or two off.
fn compare_words(format: Format, found: [u32; 4], wanted: [u32; 4]) -> Result<(), String> {
    let is_close = |(&found, &wanted): (&u32, &u32)| {
        let (x, y) = (f32::from_bits(found), f32::from_bits(wanted));
        let is_rounded = matches!(format.numeric(), Numeric::Unorm | Numeric::Snorm | Numeric::Srgb) && y.abs() != 1.0;
        found == wanted
            || prefix(format).is_empty() && (x.is_nan() && y.is_nan() || is_rounded && (x - y).abs() <= 3e-7 * y.abs())
    };
    if found.iter().zip(&wanted).all(is_close) { Ok(()) } else { Err(format!("{found:x?} was read, not {wanted:x?}")) }
}
