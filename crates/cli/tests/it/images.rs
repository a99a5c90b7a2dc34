//! Images and samplers: their files, their options and their refusals.

use png::{BitDepth, ColorType};

use crate::{Workspace, floats, local_targets};

/// Copies an image of any format to one of 16-bit integers.
const COPY: &str = "
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var result: texture_storage_2d<rgba16uint, write>;
@compute @workgroup_size(2, 2)
fn main(@builtin(local_invocation_id) id: vec3u) {
    textureStore(result, id.xy, vec4u(round(65535 * textureLoad(source, id.xy, 0))));
}";

/// Samples at 0.25, 0.5, 0.75 and 1.25 along a row, and then in level 1.
const SAMPLE: &str = "
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var state: sampler;
@group(0) @binding(2) var result: texture_storage_2d<r32float, write>;
@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let x = array(0.25, 0.5, 0.75, 1.25, 0.5)[i];
    textureStore(result, vec2(i, 0), textureSampleLevel(source, state, vec2(x, 0.5), f32(i / 4)));
}";

fn workspace() -> Workspace {
    let here = Workspace::new();
    here.write("copy.wgsl", COPY);
    here.write("sample.wgsl", SAMPLE);
    here.write("row.bin", floats(&[2.0, 4.0]));
    here
}

/// A PNG file of 2 x 2 pixels with these scanlines, each unfiltered. The encoder could not interlace them.
fn png_file(color: ColorType, depth: BitDepth, is_interlaced: bool, lines: &[&[u8]]) -> Vec<u8> {
    let (mut file, mut info) = (Vec::new(), png::Info::with_size(2, 2));
    (info.color_type, info.bit_depth, info.interlaced) = (color, depth, is_interlaced);
    if color == ColorType::Indexed {
        (info.palette, info.trns) = (Some((1..=12).collect()), Some(vec![255, 51].into()));
    }
    let data: Vec<u8> = lines.iter().flat_map(|line| [&[0], *line].concat()).collect();
    let (low, high) = data.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % 65521;
        (low, (high + low) % 65521)
    });
    let length = data.len() as u8;
    let stored = [&[0x78, 1, 1, length, 0, !length, 255], &data[..], &(high << 16 | low).to_be_bytes()].concat();
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &stored).unwrap();
    drop(writer);
    file
}

#[test]
fn every_form_of_png_is_read() {
    use {BitDepth::*, ColorType::*};
    let here = workspace();
    let check = |file: Vec<u8>, pixels: [[u16; 4]; 4], scale: u16| {
        here.write("in.png", file);
        here.expect(0, "run copy.wgsl --target interp --groups 1 --image 0:0=in.png --image 0:1=2x2 --output 0:1=out");
        let wanted: Vec<u8> = pixels.as_flattened().iter().flat_map(|own| (own * scale).to_le_bytes()).collect();
        assert_eq!(here.read("out"), wanted, "{pixels:?}");
    };
    let greys = |all: [u16; 4], opaque| all.map(|grey| [grey, grey, grey, opaque]);
    check(png_file(Grayscale, One, false, &[&[0x80], &[0x40]]), greys([1, 0, 0, 1], 1), 65535);
    check(png_file(Grayscale, Eight, true, &[&[1], &[2], &[3, 4]]), greys([1, 2, 3, 4], 255), 257);
    check(png_file(Grayscale, Sixteen, false, &[&[1, 2, 0, 3], &[0, 4, 0, 5]]), greys([258, 3, 4, 5], 65535), 1);
    let pixels = [[1, 1, 1, 2], [3, 3, 3, 4], [5, 5, 5, 6], [7, 7, 7, 8]];
    check(png_file(GrayscaleAlpha, Eight, false, &[&[1, 2, 3, 4], &[5, 6, 7, 8]]), pixels, 257);
    let pixels = [[1, 2, 3, 255], [4, 5, 6, 51], [7, 8, 9, 255], [10, 11, 12, 255]];
    check(png_file(Indexed, Two, false, &[&[0b0001_0000], &[0b1011_0000]]), pixels, 257);
    let lines: [&[u8]; 3] = [&[1, 2, 3, 255], &[4, 5, 6, 51], &[7, 8, 9, 255, 10, 11, 12, 255]];
    check(png_file(Rgba, Eight, true, &lines), pixels, 257);
}

#[test]
fn an_output_reads_back_as_an_input() {
    let (here, texels) = (workspace(), Vec::from_iter(0..32_u8));
    here.write("in.bin", &texels);
    let run = "run copy.wgsl --target interp --groups 1 --image 0:1=2x2";
    for file in ["out.png", "out.npy"] {
        here.expect(0, &format!("{run} --image 0:0=in.bin@2x2 --format 0:0=rgba16 --output 0:1={file}"));
        here.expect(0, &format!("{run} --image 0:0={file} --output 0:1=out.bin"));
        assert_eq!(here.read("out.bin"), texels, "{file}");
    }
}

#[test]
fn samplers_and_levels_are_given() {
    let here = workspace();
    here.write("last.bin", floats(&[9.0]));
    let images = "--format 0:0=r32float --image 0:0=row.bin@2x1 --mip 0:0=last.bin@1x1 --image 0:2=5x1 --print 0:2";
    for target in local_targets() {
        let run =
            |state: &str| here.expect(0, &format!("run sample.wgsl --target {target} --groups 1 {images} {state}"));
        assert_eq!(run("").out, "0:2 = [2.0, 3.0, 4.0, 4.0, 9.0]\n");
        assert_eq!(run("--sampler 0:1=nearest,repeat,max-lod=0").out, "0:2 = [2.0, 4.0, 4.0, 2.0, 4.0]\n");
    }
}

#[test]
fn defaults_are_announced() {
    let (here, compile) = (workspace(), "compile sample.wgsl --target interp --emit ir -o out");
    let notes = here.expect(0, compile).err;
    assert!(notes.contains("image 0:0 is assumed to be rgba8unorm"), "{notes}");
    assert!(notes.contains("sampler 0:1 is assumed to be linear,clamp-to-edge") && !notes.contains("0:2"), "{notes}");
    assert_eq!(here.expect(0, &format!("{compile} --format 0:0=r8unorm,rrr1 --sampler 0:1=nearest")).err, "");
    let shown = here.expect(0, "inspect sample.wgsl --target interp --sampler 0:1=repeat").out;
    for line in [
        "image 0:0 source: 2d sampled, only read, rgba8unorm (assumed)\n",
        "image 0:2 result: 2d storage, written, r32float\n",
        "sampler 0:1 state: linear,repeat\n",
    ] {
        assert!(shown.contains(line), "{shown}");
    }
}

#[test]
fn what_does_not_fit_is_refused_by_binding_and_cause() {
    let here = workspace();
    let colours = png_file(ColorType::Rgb, BitDepth::Eight, false, &[&[1, 2, 3, 4, 5, 6], &[0; 6]]);
    here.write("cut.png", &colours[..colours.len() - 24]);
    here.write("colours.png", colours);
    for (status, options, phrase) in [
        (1, "", "image 0:0 (`source`) is used by the kernel, but is missing"),
        (1, "--image 0:0=2x1 --format 0:0=r8uint", "0:0 cannot be r8uint, since that gives unsigned integers"),
        (1, "--image 0:0=2x1 --format 0:2=r8unorm", "0:2 cannot be r8unorm, since the shader declares it as r32float"),
        (1, "--image 0:0=row.bin@3x1", "it has 8 bytes, but image 0:0 of 3x1x1 texels of rgba8unorm takes 12"),
        (1, "--image 0:0=row.bin", "image 0:0 needs a size"),
        (1, "--image 0:0=2x2x2", "image 0:0 is 2x2x1 with 2 layers, but the shader takes a 2-D image"),
        (1, "--image 0:0=4x4 --mip 0:0=3x3", "level 1 of image 0:0 must be 2x2x1, not 3x3x1"),
        (1, "--image 0:0=99999x99999", "image 0:0 has more than"),
        (1, "--image 0:0=cut.png", "cut.png: not a readable PNG file"),
        (1, "--image 0:0=colours.png --format 0:0=r8unorm", "r8unorm has no room for its green"),
        (2, "--format 0:0=bc7-rgba-unorm", "compressed images are not supported"),
        (2, "--sampler 0:1=cubic", "`cubic` is not one of"),
    ] {
        here.assert_fails(
            status,
            &format!("run sample.wgsl --target interp --groups 1 --image 0:2=5x1 {options}"),
            phrase,
        );
    }
    here.write("many.wgsl", COPY.replace("texture_2d", "texture_multisampled_2d"));
    here.assert_fails(1, "inspect many.wgsl --target interp", "multisampled images");
}
