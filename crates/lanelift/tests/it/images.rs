//! Lending images.

use lanelift::image::{Address, Filter, Format, Image, ImageChoice, Layout, Sampler, SamplerChoice};
use lanelift::{Buffer, Compiler, Dispatch, Error, Kernel, Options, Shader, Specialization};

use crate::support::host_compiler;

const SOURCE: &str = "#version 460
layout(local_size_y = 2) in;
layout(binding = 1) uniform sampler2D source;
layout(binding = 2, r32f) uniform writeonly image2D result;
layout(push_constant) uniform P { float x; };
void main() {
    uint y = gl_LocalInvocationIndex;
    imageStore(result, ivec2(0, y), textureLod(source, vec2(x, 0.25 + 0.5 * y), 0));
}";

fn compile(compiler: &Compiler) -> Option<Kernel> {
    let (spirv, mut choice) = (lanelift_testkit::glsl(SOURCE)?, Specialization::default());
    choice.images.push(ImageChoice { set: 0, binding: 1, views: vec![Format::R32Float.into()] });
    choice.samplers.push(SamplerChoice {
        set: 0,
        binding: 1,
        states: vec![Sampler::new(Filter::Linear, Address::Repeat)],
    });
    Some(compiler.compile_kernel(&Shader::parse(&spirv).unwrap(), &choice).unwrap())
}

/// Floats in two rows that start `pitch` bytes apart.
fn two_rows(width: u32, pitch: usize) -> Layout {
    let mut layout = Layout::new(Format::R32Float, width, 2);
    layout.levels[0].row_pitch = pitch;
    layout
}

fn run(dispatch_it: impl Fn(&Dispatch) -> Result<(), Error>) {
    let (texels, mut column, x) = ([1.0_f32, 3.0, -9.0, 5.0, 7.0], [-1.0_f32; 3], 1.0_f32.to_le_bytes());
    let (source, result, written) = (two_rows(2, 12), two_rows(1, 8), Buffer::write(&mut column));
    let with = |source: &Layout, texels: &[f32], written: Buffer| {
        let images = [Image::new(Buffer::read(texels), source), Image::new(written, &result)];
        let mut dispatch = Dispatch::of(&[], [1; 3]);
        (dispatch.images, dispatch.push_constants) = (&images, &x);
        dispatch_it(&dispatch)
    };
    with(&source, &texels, written).unwrap();
    for (outcome, phrase) in [
        (with(&two_rows(2, 4), &texels, written), "0:1 has a row pitch of 4 bytes at level 0, but a row takes 8"),
        (with(&two_rows(2, 10), &texels, written), "no multiple of a texel's 4"),
        (with(&source, &texels[..4], written), "0:1 has 16 bytes, but 2x2x1 texels of r32float at its pitches need 20"),
        (
            with(&Layout::new(Format::Rg16Float, 2, 2), &texels, written),
            "0:1 is rg16float, but the kernel was compiled",
        ),
        (with(&source, &texels, Buffer::read(&texels)), "0:2 is written by the kernel"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(phrase), "{message}");
    }
    assert_eq!(column, [2.0, -1.0, 6.0]);
}

#[test]
fn a_saved_kernel_keeps_its_images_and_samplers() {
    let Some(compiler) = host_compiler(Options::default()) else { return };
    let Some(kernel) = compile(&compiler) else { return };
    let opened = Kernel::open(&kernel.save(), compiler.target()).unwrap();
    assert_eq!(opened.interface(), kernel.interface());
    // SAFETY: `save` wrote the file.
    let executable = unsafe { opened.trust() }.load().unwrap();
    run(|dispatch| executable.dispatch(dispatch));
}

#[cfg(feature = "simulator")]
#[test]
fn the_simulator_is_lent_the_images() {
    let Some(kernel) = compile(&Compiler::new("hexagonv73".parse().unwrap(), Options::default()).unwrap()) else {
        return;
    };
    run(|dispatch| kernel.simulate(dispatch).map(drop));
}
