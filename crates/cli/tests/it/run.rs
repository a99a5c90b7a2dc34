//! `lanelift run` and `lanelift inspect`.

use serde_json::json;

use crate::{Workspace, floats, local_targets};

const RUN: &str = "run scale.wgsl --groups 2 --target interp";
const DATA: &str = "--values 0:0=1,2,3 --zeros 1:2=12 --push-values 2,3";

#[test]
fn large_values_in_wgsl_take_little_code() {
    let workspace = Workspace::new();
    workspace.write(
        "large.wgsl",
        "struct S { a: u32, m: array<array<u32, 50>, 60> }
        @group(0) @binding(0) var<storage, read_write> o: array<u32>;
        const START = S(7u, array<array<u32, 50>, 60>());
        var<private> kept: S;
        fn bump(s: S, i: u32) -> S { if (i == 3u) { return s; } var t = s; t.m[i][i] += s.a; return t; }
        fn pick(s: S, i: u32) -> u32 { return s.m[i][i]; }
        @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
            var counts: array<u32, 256>;
            counts[o[i] + i] += 1u;
            let zeros = kept;
            kept = START;
            for (var k = 0u; k < i; k++) { kept = bump(kept, i); }
            o[i] = pick(kept, i) + pick(zeros, i) + counts[i] + counts[i + 1u];
        }",
    );
    for target in local_targets() {
        let said =
            workspace.expect(0, &format!("run large.wgsl --target {target} --groups 1 --zeros 0:0=16 --print 0:0"));
        assert!(said.out.contains("[1, 8, 15, 1]"), "{target}: {}", said.out);
    }
    workspace.expect(0, "compile large.wgsl --target hexagonv66 --emit bin -o large.bin");
    assert!(workspace.read("large.bin").len() < 32 << 10);
}

#[test]
fn the_example_gives_a_softmax() {
    let here = Workspace::new();
    here.write("softmax.wgsl", include_str!("../../../../examples/softmax.wgsl"));
    for target in local_targets() {
        let data = "--values 0:0=1,2,3,9,9,9 --zeros 0:1=24 --push-values 3 --spec temperature=0.5 --print 0:1";
        let said = here.expect(0, &format!("run softmax.wgsl --target {target} --groups 2 {data} --time"));
        let numbers = said.out.trim().trim_start_matches("0:1 = [").trim_end_matches(']').split(", ");
        let numbers: Vec<_> = numbers.map(|text| format!("{:.4}", text.parse::<f32>().unwrap())).collect();
        assert_eq!(numbers, ["0.0159", "0.1173", "0.8668", "0.3333", "0.3333", "0.3333"]);
        assert!(said.err.starts_with("compile: ") && said.err.contains(" ms\nrun: "), "{}", said.err);
    }
}

#[test]
fn files_go_in_and_come_out() {
    let here = Workspace::new();
    here.write("x", floats(&[1.0, 2.0, 3.0, 4.0, 5.0]));
    here.write("push", [floats(&[10.0]), 9u32.to_le_bytes().into()].concat());
    for target in local_targets() {
        let run = format!("run scale.wgsl --target {target} --groups 2 --buffer 0:0=x --push push --output 1:2=y");
        here.expect(0, &format!("{run} --zeros 1:2=24 --spec 7=true"));
        assert_eq!(here.read("y"), floats(&[-10.0, -20.0, -30.0, -40.0, -50.0, 0.0]));
        assert_eq!(
            here.expect(0, &format!("{run} --alias 1:2=0:0 --print 0:0")).out,
            "0:0 = [11.0, 22.0, 33.0, 44.0, 55.0]\n"
        );
        assert_eq!(here.read("x"), floats(&[1.0, 2.0, 3.0, 4.0, 5.0]));
        here.expect(0, &format!("{run} --zeros 1:2=0"));
        assert!(here.read("y").is_empty());
    }
}

#[test]
fn atomics_hold_across_threads() {
    let source = "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 10) in;
        layout(binding = 0) buffer B { uint64_t wide; float real; uint largest; };
        void main() { atomicAdd(wide, 0xffffffffUL); atomicAdd(real, 1); atomicMax(largest, gl_GlobalInvocationID.x); }";
    let (Some(spirv), here) = (lanelift_testkit::glsl(source), Workspace::new()) else { return };
    here.write("count.spv", spirv);
    if local_targets().contains(&"host") {
        here.expect(0, "run count.spv --groups 100000 --threads 8 --zeros 0:0=16 --output 0:0=out");
        let wanted = [&(0xffff_ffff * 1_000_000u64).to_le_bytes()[..], &floats(&[1e6]), &999_999u32.to_le_bytes()];
        assert_eq!(here.read("out"), wanted.concat());
    }
}

#[test]
fn what_is_missing_or_wrong_is_named_and_nothing_is_written() {
    let here = Workspace::new();
    here.write("short", [0; 7]);
    here.write("out", "kept");
    for (status, arguments, phrase) in [
        (1, "--zeros 1:2=4 --push-values 1,1".into(), "buffer 0:0 (`x`) is used by the kernel, but is missing"),
        (1, "--zeros 0:0=4 --zeros 1:2=4".into(), "are missing"),
        (1, "--zeros 0:0=4 --zeros 1:2=4 --push short".into(), "take 8 bytes, but short has 7"),
        (1, "--zeros 0:0=4 --zeros 1:2=4 --push-values 1".into(), "are 2 numbers, not 1"),
        (1, "--zeros 0:0=4 --zeros 1:2=4 --push-values 1,-1".into(), "`-1` is not a value of type u32"),
        (1, "--buffer 0:0=absent --zeros 1:2=4 --push-values 1,1".into(), "cannot read absent"),
        (1, "--zeros 0:0=4000000000 --zeros 1:2=4 --push-values 1,1".into(), "0:0 has more than 2139095040 bytes"),
        (1, format!("{DATA} --print 3:3"), "buffer 3:3"),
        (1, format!("{DATA} --entry other"), "no entry point `other`; the module has `main`"),
        (1, format!("{DATA} --spec 7=maybe"), "`maybe` is not a value of type bool"),
        (1, format!("{DATA} --spec negat=true"), "no specialisation constant `negat`; the module has `negate`"),
        (2, format!("{DATA} --zeros 0:0=4"), "buffer 0:0 is given twice"),
        (2, format!("{DATA} --subgroup-size 12"), "cannot have 12"),
        (2, format!("{DATA} --disable everything"), "strength-reduce"),
        (2, format!("{DATA} --buffer 0=x"), "SET:BINDING"),
    ] {
        here.assert_fails(status, &format!("{RUN} --output 1:2=out {arguments}"), phrase);
    }
    here.assert_fails(1, &format!("run scale.wgsl --target interp --groups 65536,65536 {DATA}"), "fewer than 2^32");
    here.assert_fails(2, &format!("run scale.wgsl --target z80 --groups 1 {DATA}"), "there is no target `z80`");
    here.assert_fails(1, &format!("{RUN} {DATA} --output 1:2=no/such/folder"), "cannot write");
    assert_eq!(here.read("out"), b"kept");
    let warnings = here.expect(0, &format!("{RUN} {DATA} --zeros 5:5=4 --spec 9=1")).err;
    assert!(
        warnings.contains("constant 9\n") && warnings.contains("warning: the kernel does not use a buffer at 5:5"),
        "{warnings}"
    );
}

#[test]
fn a_file_that_is_no_kernel_is_refused() {
    let here = Workspace::new();
    let fragment = "@fragment fn paint() -> @location(0) vec4f { return vec4f(); }";
    for (name, content, phrase) in [
        ("empty.spv", &b""[..], "empty.spv: not SPIR-V"),
        ("short.spv", b"\x03\x02\x23\x07\0\0\x01\0", "cut short at word 2"),
        ("source.comp", b"#version 450", "glslangValidator"),
        ("typo.wgsl", b"fn main() {\n  let x = ;\n}", "typo.wgsl:2:11"),
        ("paint.wgsl", fragment.as_bytes(), "graphics stages"),
    ] {
        here.write(name, content);
        for command in ["run --groups 1", "inspect", "compile --emit ir"] {
            here.assert_fails(1, &format!("{command} {name} --target interp"), phrase);
        }
    }
}

#[test]
fn a_kernel_that_never_ends_is_stopped() {
    let here = Workspace::new();
    let source = "@group(0) @binding(0) var<storage, read_write> n: u32; @compute @workgroup_size(1) fn main() { while n != 1 { n += 2; } }";
    here.write("spin.wgsl", source);
    let run = "run spin.wgsl --groups 1 --zeros 0:0=4 --output 0:0=out --timeout 0.2";
    for target in local_targets() {
        here.assert_fails(1, &format!("{run} --target {target}"), "stopped after 200ms");
    }
    if cfg!(target_os = "linux") && local_targets().contains(&"host") {
        here.assert_fails(1, &format!("{run} --bounds off"), "stopped after 200ms");
    }
    assert!(!here.0.path().join("out").exists());
}

#[test]
fn a_missing_emulator_is_named() {
    let here = Workspace::new();
    if !cfg!(target_os = "linux") {
        return;
    }
    let is_emulated =
        |name: &&str| !name.starts_with("hexagon") && !name.parse::<lanelift::Target>().unwrap().runs_here();
    for target in lanelift::Target::names().filter(|name| lanelift_runner::is_within_reach(name)).filter(is_emulated) {
        let arguments = format!("run scale.wgsl --groups 1 --target {target} {DATA}");
        let output =
            here.command(env!("CARGO_BIN_EXE_lanelift"), &arguments).env("PATH", here.0.path()).output().unwrap();
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("install qemu-user")
        );
    }
}

#[test]
fn inspect_describes_the_interface() {
    let source = "#version 450
        layout(local_size_x_id = 3, local_size_y = 2) in;
        layout(constant_id = 5) const float GAIN = 0.5;
        layout(set = 1, binding = 4) buffer Points { uint count; vec3 at[]; } points;
        layout(push_constant) uniform Push { int low; vec2 high; };
        shared float tile[100];
        void main() { tile[low] = high.x; barrier(); points.at[gl_LocalInvocationIndex].y = tile[gl_LocalInvocationIndex] * GAIN; }";
    let (Some(spirv), here) = (lanelift_testkit::glsl(source), Workspace::new()) else { return };
    here.write("points.spv", spirv);
    let text =
        "entry point main\n  workgroup size: 8 x 2 x 1\n  buffer 1:4 points: storage, written\n    at 0: u32 count
    at 16: vec3<f32>[] at, stride 16\n  push constants Push: 16 bytes\n    at 0: i32 low\n    at 8: vec2<f32> high
constant 3: u32 = 1\nconstant 5 GAIN: f32 = 0.5\n";
    assert_eq!(here.expect(0, "inspect points.spv --target interp --spec 3=8").out, text);
    let report: serde_json::Value =
        here.expect(0, "inspect points.spv --target x86-64-v3 --subgroup-size 16 --json").out.parse().unwrap();
    let entry = &report["entry_points"][0];
    assert_eq!(report["constants"][1], json!({"id": 5, "name": "GAIN", "type": "f32", "default": 0.5}));
    assert_eq!(
        entry["bindings"][0]["views"][0]["fields"][1],
        json!({"name": "at", "offset": 16, "type": "vec3<f32>[]", "stride": 16})
    );
    assert!(
        entry["subgroup_size"] == 16 && entry["scratch_bytes"].as_u64() >= Some(400) && entry["stack_bytes"].is_u64(),
        "{entry}"
    );
}

#[test]
fn remarks_give_the_word_of_a_gather_without_a_line() {
    const OP_LINE: u8 = 8;
    const OP_LOAD: u8 = 61;
    let source = "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer A { uint a[]; };
        layout(binding = 1) writeonly buffer B { uint b[]; };
        void main() { b[gl_GlobalInvocationID.x] = a[a[gl_GlobalInvocationID.x]]; }";
    let Some(with_lines) = lanelift_testkit::glsl(source) else { return };
    let (mut spirv, mut rest) = (with_lines[..20].to_vec(), &with_lines[20..]);
    while let [_, _, low, high, ..] = *rest {
        let inst = rest.split_off(..4 * usize::from(u16::from_le_bytes([low, high]))).unwrap();
        if inst[..2] != [OP_LINE, 0] {
            spirv.extend(inst);
        }
    }
    let here = Workspace::new();
    here.write("gather.spv", &spirv);
    let said = here.expect(0, "compile gather.spv --target cortex-m55 --remarks").err;
    let word = said.strip_prefix("remark: word ").and_then(|rest| rest.split(':').next()?.parse::<usize>().ok());
    assert_eq!(word.map(|word| spirv[4 * word]), Some(OP_LOAD), "{said}");

    let shader = lanelift::Shader::parse(&spirv).unwrap();
    let compiler = lanelift::Compiler::new("cortex-m55".parse().unwrap(), Default::default()).unwrap();
    let kernel = compiler.compile_kernel(&shader, &Default::default()).unwrap();
    assert_eq!(kernel.module().locate(0).unwrap().line, None);
}

#[test]
fn remarks_give_the_line_of_a_gather() {
    let here = Workspace::new();
    here.write("gather.wgsl", crate::SCALE.replace("x[id.x]", "x[u32(y[id.x])]"));
    let said = here.expect(0, "compile gather.wgsl --target x86-64-v3 --remarks").err;
    assert!(said.lines().any(|line| line.starts_with("remark: line 9: ") && line.contains("gather")), "{said}");
    assert_eq!(here.expect(0, "compile gather.wgsl --target x86-64-v3").err, "");
}

#[test]
fn a_file_that_does_not_seem_raw_gets_a_warning() {
    let here = Workspace::new();
    for (name, content, format) in [
        ("x.json", &b"[1,2,3]\n"[..], Some("text")),
        ("x.NPZ", b"PK\x03\x04", Some("an archive")),
        ("x.bin", b"\x93NUMPY\x01\0", Some("a NumPy array")),
        ("x.bin", b"1,2,3,4\n", None),
    ] {
        here.write(name, content);
        let data = format!("--buffer 0:0={name} --zeros 1:2=4 --push-values 1,1");
        let said = here.expect(0, &format!("run scale.wgsl --target interp --groups 1 {data}")).err;
        let expected = |format| said.starts_with(&format!("warning: {name} seems to be {format}"));
        assert!(format.map_or(said.is_empty(), expected), "{said}");
    }
}

#[test]
fn push_constants_can_be_fixed() {
    let here = Workspace::new();
    for target in local_targets() {
        let run = format!("run scale.wgsl --target {target} --groups 2 {DATA} --print 1:2");
        assert_eq!(here.expect(0, &format!("{run} --fix-push gain=5 --fix-push 4=2")).out, "1:2 = [5.0, 10.0, 0.0]\n");
    }
    let code_size = |options: &str| {
        here.expect(0, &format!("compile scale.wgsl --target aarch64 --emit bin -o scale.bin {options}"));
        here.read("scale.bin").len()
    };
    assert!(code_size("--fix-push count=0") < code_size(""));
    for (wrong, cause) in
        [("size=1", "one of gain, count"), ("8=1", "there is none"), ("2=1", "byte offset"), ("count=x", "count")]
    {
        let said = here.expect(1, &format!("{RUN} {DATA} --fix-push {wrong}"));
        assert!(said.err.contains(cause), "{}", said.err);
    }
}
