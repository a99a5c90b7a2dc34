//! Any bytes give valid IR or an error that says where and what.

use lanelift_spirv::{BINDLESS_CAPABILITIES, CAPABILITIES, Error, ErrorKind, IMAGE_CAPABILITIES, Module, Options};
use lanelift_testkit::{Random, glsl, spirv_assembly};

fn translate(bytes: &[u8]) -> Result<String, Error> {
    let module = Module::parse(bytes)?;
    let shader = module.specialise(&Options::default())?;
    let func = shader.translate()?;
    lanelift_ir::verify(&func).unwrap_or_else(|error| panic!("{}", error.describe(&func)));
    Ok(format!("{:?}{func}", shader.interface()))
}

/// A little of everything.
const VARIED: &str = "#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x_id = 1) in;
layout(constant_id = 0) const int N = 5;
struct Item { mat2x3 m; u8vec2 b; double d[2]; };
layout(binding = 0, row_major) buffer B { uint count; Item items[]; };
layout(push_constant) uniform P { ivec2 p; };
shared float16_t tile[N * 2];
const int TABLE[9] = int[](1, 2, 3, 4, 5, 6, 7, 8, 9);
float twist(inout vec3 v, int n) {
    for (;; n--) { if (n < 0) return v[n & 1]; if (subgroupElect()) break; v = cross(v, v.zxy); }
    return frexp(atan(v.x, length(v)), n) + inverse(mat2(v, 1))[1].x;
}
void main() {
    uint i = gl_GlobalInvocationID.x;
    float own[12];
    Item item = items[i];
    vec3 v = item.m * vec2(item.b);
    switch (p.x) { case 1: v.y = own[i]; case 2: own[i] = twist(v, TABLE[i]); break; default: v += unpackUnorm4x8(i).xyz; }
    tile[i] = float16_t(subgroupInclusiveAdd(v.x) > 0 && p.y > 0 ? own[2] : v.z);
    barrier();
    item.d[i % 2] = float(tile[N]) + subgroupBallotBitCount(subgroupBallot(true)) + bitfieldExtract(i, p.x, 3);
    items[atomicCompSwap(count, i, items.length())] = item;
}";

#[test]
fn either_byte_order_gives_the_same_ir() {
    let Some(bytes) = glsl(VARIED) else { return };
    let swapped: Vec<_> = bytes.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    assert_eq!(translate(&swapped).unwrap(), translate(&bytes).unwrap());
}

#[test]
fn a_module_cut_anywhere_is_refused() {
    let Some(bytes) = glsl(VARIED) else { return };
    for length in (0..bytes.len()).filter(|length| length % 4 == 0 || length % 37 == 0) {
        let error = translate(&bytes[..length]).expect_err("a part of a module was accepted");
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("word "), "{length}: {error}");
    }
}

#[test]
fn damaged_modules_give_valid_ir_or_an_error() {
    damage(VARIED);
}

#[test]
fn damaged_modules_with_images_and_addresses_give_valid_ir_or_an_error() {
    damage(
        "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; vec4 p; };
        layout(binding = 0) buffer B { Node head; uint n; } b[];
        layout(binding = 1) uniform texture2DArray layers[2];
        layout(binding = 2) uniform sampler state;
        layout(binding = 3) uniform samplerCubeShadow cube;
        layout(binding = 4, r32ui) uniform uimage3D counts;
        layout(binding = 5, rgba8) uniform imageBuffer row;
        vec4 look(texture2DArray t, vec3 p) { return textureGatherOffset(sampler2DArray(t, state), p, ivec2(1), 2); }
        void main() {
            vec4 p = b[gl_LocalInvocationIndex].head.next.p;
            p += look(layers[b[1].n], p.xyz) + textureGrad(cube, p, p.xyz, p.zyx) + imageLoad(row, imageSize(row));
            imageStore(row, int(imageAtomicAdd(counts, ivec3(p), 1)), p);
        }",
    );
}

fn damage(source: &str) {
    let Some(bytes) = glsl(source) else { return };
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let tries = if std::env::var_os("LANELIFT_THOROUGH").is_some() { 30_000 } else { 1500 };
    let (mut random, mut accepted) = (Random(1), 0);
    for _ in 0..tries {
        let mut damaged = words.clone();
        for _ in 0..=random.below(2) {
            let at = random.below(words.len());
            damaged[at] = match random.below(6) {
                0 => random.pick(&[0, 1, 8, 16, 64, 1 << 31, u32::MAX]),
                1 => words[at] & !0xffff | random.below(370) as u32,
                2 => random.pick(&words),
                3 => random.below(words[3] as usize) as u32,
                _ => words[at].wrapping_add(random.below(7) as u32).wrapping_sub(3),
            };
        }
        accepted +=
            usize::from(translate(&damaged.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).is_ok());
    }
    assert!((tries / 10..tries * 9 / 10).contains(&accepted), "{accepted} of {tries} were accepted");
}

fn module(capability: &str, declarations: &str, body: &str) -> Option<Vec<u8>> {
    spirv_assembly(&format!(
        "OpCapability {capability}\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%Main = OpTypeFunction %void\n%bool = OpTypeBool
        %uint = OpTypeInt 32 0\n%float = OpTypeFloat 32\n%one = OpConstant %uint 1\n%yes = OpConstantTrue %bool\n{declarations}
        %main = OpFunction %void None %Main\n%entry = OpLabel\n{body}\nOpReturn\nOpFunctionEnd"
    ))
}

#[track_caller]
fn assert_refused(bytes: Option<Vec<u8>>, kind: ErrorKind, phrases: &[&str]) {
    let Some(bytes) = bytes else { return };
    let error = translate(&bytes).expect_err("the module was accepted");
    let text = error.to_string();
    assert!(
        error.kind() == kind && text.starts_with("word ") && phrases.iter().all(|phrase| text.contains(phrase)),
        "{text}"
    );
}

#[test]
fn an_invalid_instruction_is_named_with_its_id_and_word() {
    for (body, phrases) in [
        ("%x = OpFAdd %float %one %one", ["word 49 (%10 = OpFAdd): invalid", "should be made of floats"]),
        ("%x = OpIAdd %float %one %one", ["OpIAdd", "does not have type"]),
        ("%x = OpIAdd %uint %x %one", ["OpIAdd", "not defined on every path"]),
        ("%x = OpLoad %uint %one", ["OpLoad", "expected a pointer"]),
        ("%x = OpFunctionCall %void %main", ["OpFunctionCall", "recursive"]),
        (
            "OpBranchConditional %yes %a %b\n%a = OpLabel\nOpBranch %b\n%b = OpLabel\nOpBranch %a\n%c = OpLabel",
            ["OpBranch", "not structured"],
        ),
    ] {
        assert_refused(module("Shader", "", body), ErrorKind::Invalid, &phrases);
    }
}

#[test]
fn a_feature_that_is_missing_is_named() {
    let shader = |rest: &str| glsl(&format!("#version 450\n{rest}"));
    for (bytes, phrase) in [
        (
            shader(
                "layout(binding = 0, r32f) uniform image2DMS i; void main() { imageStore(i, ivec2(0), 0, vec4(0)); }",
            ),
            "multisampled images",
        ),
        (module("Shader", "", "%x = OpImageSparseTexelsResident %bool %one"), "OpImageSparseTexelsResident"),
    ] {
        assert_refused(bytes, ErrorKind::Unsupported, &["unsupported", phrase]);
    }
}

/// What a function may use that is unsupported: a capability, declarations, instructions, and the words of the refusal.
/// What older assemblers lack (`bfloat16`, untyped pointers) is given as numbers.
const UNSUPPORTED: [[&str; 4]; 8] = [
    [
        "ImageQuery",
        "%t = OpTypeImage %float 2D 0 0 1 1 Unknown\n%p = OpTypePointer UniformConstant %t\n%v = OpVariable %p UniformConstant",
        "%x = OpLoad %t %v",
        "multisampled images",
    ],
    [
        "CooperativeMatrixNV",
        "%t = OpTypeCooperativeMatrixNV %uint %one %one %one\n%c = OpConstantComposite %t %one",
        "%x = OpCopyObject %t %c",
        "cooperative matrices",
    ],
    [
        "CooperativeMatrixNV",
        "%t = OpTypeCooperativeMatrixNV %uint %one %one %one\n%c = OpSpecConstantOp %uint CooperativeMatrixLengthNV %t",
        "%x = OpIAdd %uint %c %c",
        "cooperative matrices",
    ],
    [
        "RayQueryKHR",
        "%t = OpTypeRayQueryKHR\n%p = OpTypePointer Private %t\n%v = OpVariable %p Private",
        "OpRayQueryTerminateKHR %v",
        "ray tracing",
    ],
    ["!5116", "OpDecorate %c SpecId 3\n!0x40016 %t 16 0\n!0x40032 %t %c 0", "%x = OpFConvert %float %c", "not IEEE"],
    ["!4473", "!0x31141 %p 4\n!0x51142 %p %v 4 %uint", "%x = OpLoad %uint %v", "OpUntypedVariableKHR"],
    ["Geometry", "", "OpEmitVertex", "graphics stages"],
    ["!60000", "", "OpNop\n!0x1fff0", "does not define"],
];

#[test]
fn only_what_the_entry_point_uses_is_refused() {
    for [capability, declarations, body, phrase] in UNSUPPORTED {
        assert_refused(module(capability, declarations, body), ErrorKind::Unsupported, &[phrase]);
        let other = format!("%other = OpFunction %void None %Main\n%start = OpLabel\n{body}\nOpReturn\nOpFunctionEnd");
        let preamble = format!("{capability}\nOpEntryPoint Fragment %other \"other\"");
        let Some(bytes) = module(&preamble, &format!("{declarations}\n{other}"), "") else { return };
        translate(&bytes).unwrap_or_else(|error| panic!("{capability}: {error}"));
    }
}

#[test]
fn an_array_that_specialisation_spoils_matters_only_where_it_is_used() {
    let declarations = "%int = OpTypeInt 32 1\n%length = OpSpecConstant %int -1\n%t = OpTypeArray %uint %length";
    assert_refused(module("Shader", declarations, "%x = OpUndef %t"), ErrorKind::Invalid, &["is negative"]);
    assert!(module("Shader", declarations, "").is_none_or(|bytes| translate(&bytes).is_ok()));
}

#[test]
fn calls_that_double_forty_times_are_refused_at_once() {
    let level = |n: u32| format!("void f{n}() {{ f{0}(); f{0}(); }}\n", n - 1);
    let source =
        format!("#version 450\nvoid f0() {{}}\n{}void main() {{ f40(); }}", (1..=40).map(level).collect::<String>());
    assert_refused(glsl(&source), ErrorKind::Limit, &["once calls are inlined"]);
}

#[test]
fn too_large_a_workgroup_is_refused() {
    let bytes = module("Shader", "OpExecutionMode %main LocalSize 64 32 1", "");
    assert_refused(bytes, ErrorKind::Limit, &["more than 1024 invocations"]);
}

/// The lines under a heading of `docs/spirv.md`.
fn section(heading: &str) -> impl Iterator<Item = &'static str> {
    let lines = include_str!("../../../docs/spirv.md").lines().skip_while(move |&line| line != heading).skip(1);
    lines.take_while(|line| !line.starts_with('#'))
}

#[test]
fn the_docs_list_exactly_the_capabilities_that_are_supported() {
    let mut listed: Vec<_> = section("## Capabilities")
        .filter(|line| line.starts_with('|'))
        .flat_map(|row| row.split('`').skip(1).step_by(2))
        .collect();
    listed.sort_unstable();
    let mut supported: Vec<_> = [CAPABILITIES, BINDLESS_CAPABILITIES, IMAGE_CAPABILITIES]
        .concat()
        .iter()
        .map(|capability| format!("{capability:?}"))
        .collect();
    supported.sort_unstable();
    assert_eq!(supported, listed);
}

#[test]
fn an_invalid_instruction_may_be_due_to_a_missing_capability() {
    for (capability, is_blamed) in [("Vector16", true), ("Int64", false)] {
        let Some(bytes) = module(capability, "%t = OpTypeVector %uint 8", "%x = OpUndef %t") else { return };
        let error = Module::parse(&bytes).unwrap().qualify(translate(&bytes).unwrap_err()).to_string();
        assert_eq!(error.ends_with(&format!("an unsupported capability: {capability}")), is_blamed, "{error}");
    }
}
