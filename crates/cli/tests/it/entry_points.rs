//! Only what the chosen entry point of a WGSL file uses can get it refused.

use crate::{Workspace, local_targets};

const FILL: &str = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;
    @compute @workgroup_size(4) fn fill(@builtin(local_invocation_index) i: u32) { let other = i * 3u; o[i] = other + 1u; }";
const RUN: &str = "run k.wgsl --target interp --groups 1 --zeros 0:0=16 --print 0:0";

/// Standard WGSL that `naga` lacks, and the name that the error gives it.
const GAPS: [(&str, &str); 9] = [
    (
        "requires unrestricted_pointer_parameters; fn f(p: ptr<storage, array<u32>, read_write>) { p[0] = 1; }
        @compute @workgroup_size(1) fn other() { f(&o); }",
        "`unrestricted_pointer_parameters`",
    ),
    (
        "@group(0) @binding(1) var<uniform> u: array<u32, 4>; @compute @workgroup_size(1) fn other() { o[0] = u[1]; }",
        "`uniform_buffer_standard_layout`",
    ),
    ("@compute @workgroup_size(1) fn other() { var v = vec3u(); v.xy = vec2u(); }", "`swizzle_assignment`"),
    ("@compute @workgroup_size(1) fn other(@builtin(workgroup_index) i: u32) {}", "`linear_indexing`"),
    (
        "@group(0) @binding(1) var<storage> b: buffer; @compute @workgroup_size(1) fn other() { _ = &b; }",
        "`buffer_view`",
    ),
    ("@compute @workgroup_size(4, 4) fn other(@builtin(subgroup_invocation_id) i: u32) {}", "subgroup built-ins"),
    ("const c = bitcast<u32>(1f); @compute @workgroup_size(1) fn other() { o[0] = c; }", "constant evaluation"),
    ("override n = 1f; @compute @workgroup_size(bitcast<u32>(n)) fn other() {}", "constant evaluation"),
    ("@compute @workgroup_size(1) fn other() { @diagnostic(off, derivative_uniformity) if true {} }", "`@diagnostic`"),
];

#[test]
fn another_entry_point_does_not_matter() {
    let here = Workspace::new();
    let others = [
        (
            "override gain: u32; @compute @workgroup_size(4) fn other() { o[0] *= gain; }",
            "set it with `--spec gain=VALUE`",
        ),
        (
            "@id(4) override n: u32; var<workgroup> w: array<u32, n>; @compute @workgroup_size(n) fn other() { w[0] = 1; }",
            "`--spec 4=VALUE`",
        ),
        (
            "@group(1) @binding(0) var t: texture_2d<f32>;
            @fragment fn other() -> @location(0) vec4f { return vec4f(textureDimensions(t).xyxy); }",
            "graphics stages (`other` is a fragment shader)",
        ),
        (
            "@group(1) @binding(0) var t: texture_multisampled_2d<f32>; @compute @workgroup_size(1) fn other() { o[0] = textureDimensions(t).x; }",
            "multisampled images",
        ),
    ];
    for (other, phrase) in others.into_iter().chain(GAPS) {
        here.write("k.wgsl", format!("{other}\n{FILL}"));
        assert_eq!(here.expect(0, &format!("{RUN} --entry fill")).out, "0:0 = [1, 4, 7, 10]\n");
        here.expect(0, "inspect k.wgsl --target interp --entry fill");
        here.assert_fails(1, &format!("{RUN} --entry other"), phrase);
    }
    here.write("k.wgsl", format!("{}\n{FILL}", others[0].0));
    assert_eq!(here.expect(0, &format!("{RUN} --entry fill --spec gain=2")).err, "");
    assert_eq!(here.expect(0, "inspect k.wgsl --target interp --spec gain=2").out.matches("entry point").count(), 2);
    here.assert_fails(1, RUN, "must be chosen by name; the module has `other`, `fill`");
}

#[test]
fn what_naga_lacks_is_told_from_a_mistake() {
    let here = Workspace::new();
    for (other, feature) in GAPS {
        here.write("k.wgsl", format!("{other}\n{FILL}"));
        here.assert_fails(1, &format!("{RUN} --entry other"), &format!("standard WGSL has {feature}"));
    }
    for (source, phrase) in [
        (format!("enable subgroup;\n{FILL}"), "k.wgsl:1:8"),
        (format!("enable subgroups\n{FILL}"), "k.wgsl:1:8"),
        (format!("const a = 1\nconst b = 3u;\n{}", FILL.replace("3u", "b")), "k.wgsl:2:1"),
        (format!("fn größe() {{\n}} {}", FILL.replace("3u", "b")), "k.wgsl:3:100"),
        (format!("const n = 1; const_assert n == 2;\n{FILL}"), "const_assert"),
    ] {
        here.write("k.wgsl", source);
        let said = here.expect(1, RUN).err;
        assert!(said.contains(phrase) && !said.contains("standard WGSL"), "{said}");
    }
}

#[test]
fn subgroups_can_be_enabled() {
    let here = Workspace::new();
    let kernel = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;
        @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) i: u32) {
            if i != 4 { o[i] = subgroupAdd(i) + 100 * u32(subgroupElect()); }
        }";
    for directives in [
        "enable subgroups;",
        "enable f16, subgroups;",
        "enable /* a /* b */ ; */ subgroups , f16 , ;",
        "// é\r\ndiagnostic(off, subgroup_uniformity); enable\nsubgroups,; requires subgroup_id, pointer_composite_access;",
    ] {
        here.write("k.wgsl", format!("{directives}\n{kernel}"));
        for target in local_targets() {
            let run = format!("run k.wgsl --target {target} --groups 1 --subgroup-size 4 --zeros 0:0=32 --print 0:0");
            assert_eq!(here.expect(0, &run).out, "0:0 = [106, 6, 6, 6, 0, 118, 18, 18]\n");
        }
    }
}
