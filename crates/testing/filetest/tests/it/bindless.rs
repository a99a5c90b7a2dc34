//! Arrays of buffers and addresses, on every target, against what Rust computes.

use lanelift::Dispatch;
use lanelift_ir::Function;
use lanelift_runner::{Allocation, Fence, Launch};

use crate::support::*;

const COUNT: u32 = 72;
const PRELUDE: &str = "#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 24) in;
#define I gl_GlobalInvocationID.x
layout(binding = 0) buffer Out { uint o[]; };
";
const ARRAYS: &str = "
layout(binding = 1) buffer A { uint v[]; } a[3];
layout(binding = 2) uniform U { uint k; } u[2];
layout(push_constant) uniform P { uint one, seven; };
";
const ADDRESSES: &str = "
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint x; };
layout(buffer_reference, buffer_reference_align = 4) buffer Big { uint v[70]; };
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
layout(push_constant) uniform P { Words first; uint64_t second; uvec2 list; };
";

/// The three buffers differ in length.
fn data() -> Vec<Vec<u32>> {
    [(1000, COUNT), (2000, 50), (3000, COUNT + 5)].map(|(start, length)| (start..start + length).collect()).into()
}

fn at(buffer: u32, index: u32) -> u32 {
    data().get(buffer as usize).and_then(|words| words.get(index as usize).copied()).unwrap_or(0)
}

fn shader(declarations: &str, body: &str) -> Option<Function> {
    let spirv = lanelift_testkit::glsl_for("vulkan1.2", &format!("{PRELUDE}{declarations}void main() {{ {body} }}"))?;
    Some(kernel(&spirv, &[], &checked()))
}

fn launch(buffers: Vec<Vec<u8>>, push: &[u32]) -> Launch {
    let mut launch = Launch::new(buffers, words(push), [COUNT / 24, 1, 1]);
    launch.allocations.iter_mut().for_each(|Allocation { fence, .. }| *fence = Fence::After(0));
    launch
}

/// A shader's body, what it leaves in `o[I]`, and what it leaves in a word of the data if it changes that.
type Case = (&'static str, fn(u32) -> u32, fn(u32, u32) -> Option<u32>);

fn unchanged(_: u32, _: u32) -> Option<u32> {
    None
}

/// The data is in the allocations from `first_data` on.
fn faults(what: &Case, func: &Function, launch: &Launch, first_data: usize) -> Vec<String> {
    let mut wanted = vec![(0..COUNT).map(what.1).collect::<Vec<_>>()];
    for (buffer, words) in (0..).zip(data()) {
        wanted.push((0..).zip(words).map(|(index, old)| what.2(buffer, index).unwrap_or(old)).collect());
    }
    let fault = |runner: &lanelift_runner::Runner| {
        let contents = runner.dispatch(func, std::slice::from_ref(launch)).remove(0);
        let found = contents.map(|all| [0, first_data, first_data + 1, first_data + 2].map(|at| from_words(&all[at])));
        (found.as_ref().map(|found| found[..] == wanted) != Ok(true))
            .then(|| format!("{runner}: {}: {found:?}", what.0))
    };
    runners(&checked()).iter().filter_map(fault).collect()
}

#[test]
fn arrays_of_buffers() {
    let cases: [Case; _] = [
        (
            "o[I] = a[2].v[I] + 2 * a[one].v[I] + a[seven].v[I] + u[one].k + a[one].v.length();",
            |i| at(2, i) + 2 * at(1, i) + 20 + 50,
            unchanged,
        ),
        (
            "for (uint k = 0; k < seven; k++) o[I] += a[k].v[I] + u[k].k + a[gl_WorkGroupID.x + 1].v[k];",
            |i| (0..7).map(|k| at(k, i) + at(i / 24 + 1, k)).sum::<u32>() + 30,
            unchanged,
        ),
        (
            "uint e = I % 5 - 1; o[I] = a[nonuniformEXT(e)].v[I] + a[nonuniformEXT(e)].v.length() + u[nonuniformEXT(e)].k;
             if (I % 2 == 0) a[nonuniformEXT(e)].v[I] = I;",
            |i| at((i % 5).wrapping_sub(1), i) + [0, COUNT + 10, 50 + 20, COUNT + 5, 0][i as usize % 5],
            |buffer, i| (i < COUNT && i % 2 == 0 && i % 5 == buffer + 1).then_some(i),
        ),
        (
            "atomicAdd(a[nonuniformEXT(I % 4)].v[0], 1); o[I] = atomicCompSwap(a[nonuniformEXT(I % 3)].v[I + 1], 1001 + I, 5) + u[0].k;",
            |i| at(i % 3, i + 1) + 10,
            |buffer, i| if i == 0 { Some(at(buffer, 0) + COUNT / 4) } else { (buffer == 0 && i % 3 == 1).then_some(5) },
        ),
    ];
    let mut buffers = vec![vec![0; COUNT as usize]];
    buffers.extend(data().into_iter().chain([vec![10], vec![20]]));
    let launch = launch(buffers.iter().map(|buffer| words(buffer)).collect(), &[1, 7]);
    let check = |case: &Case| shader(ARRAYS, case.0).map(|func| faults(case, &func, &launch, 1)).unwrap_or_default();
    assert_no_faults(&faults_in(&cases, check));
}

/// Lends the data as ranges 0 to 2, and as range 3 a list of 5, 6 and 7 that ends in null.
fn launch_with_ranges() -> Launch {
    let mut buffers = vec![vec![0; 4 * COUNT as usize], vec![0; 4]];
    buffers.extend(data().iter().map(|buffer| words(buffer)));
    buffers.push(words(&[32, 4, 5, 0, 0, 0, 7, 0, 16, 4, 6, 0]));
    let push = [Dispatch::address_of(0), Dispatch::address_of(1) + 8, Dispatch::address_of(3)];
    launch(buffers, push.map(|address| [address as u32, (address >> 32) as u32]).as_flattened())
}

#[test]
fn addresses() {
    let cases: [Case; _] = [
        (
            "o[I] = first.v[I + 1] + Words(second).v[I] + Words(second & 0xff).v[I]; Words(second).v[I] = I;",
            |i| at(0, i + 1) + at(1, i + 2),
            |buffer, i| (buffer == 1 && i >= 2).then(|| i - 2),
        ),
        (
            "o[I] = Word(uint64_t(first) + uint64_t(I) * 4 - 4).x + 2 * (Word(first) + I).x; (Word(second) + I).x = 9;",
            |i| at(0, i.wrapping_sub(1)) + 2 * at(0, i),
            |buffer, i| (buffer == 1 && i >= 2).then_some(9),
        ),
        (
            "Node n = Node(list); for (uint k = 0; k < I % 5 && uint64_t(n) != 0; k++) { o[I] = o[I] * 10 + n.value; n = n.next; }",
            |i| [0, 5, 56, 567, 567][i as usize % 5],
            unchanged,
        ),
        (
            "Words w = Words(uvec2(0, I % 3 == 0 ? I : I % 3)); o[I] = w.v[I] + uvec2(w).y; atomicMax(w.v[I + 100], 1); atomicAdd(Words(list + uvec2(0, 1)).v[0], 1);",
            |i| {
                let range = if i % 3 == 0 { i } else { i % 3 };
                at(range.wrapping_sub(1), i) + range
            },
            unchanged,
        ),
        (
            "uint copy[70] = Big(first).v; o[I] = copy[I % 70]; atomicAdd(Word(second).x, 2); o[I] += first.v[I << 30];",
            |i| at(0, i % 70) + if i % 4 == 0 { 1000 } else { 0 },
            |buffer, i| (buffer == 1 && i == 2).then_some(2002 + 2 * COUNT),
        ),
    ];
    let launch = launch_with_ranges();
    let check = |case: &Case| shader(ADDRESSES, case.0).map(|func| faults(case, &func, &launch, 2)).unwrap_or_default();
    assert_no_faults(&faults_in(&cases, check));
}

/// What GLSL never makes: steps of an address, comparisons of two, and a variable pointer into an array of buffers.
const ASSEMBLY: &str = r#"
OpCapability Shader
OpCapability Int64
OpCapability VariablePointers
OpCapability PhysicalStorageBufferAddresses
OpMemoryModel PhysicalStorageBuffer64 GLSL450
OpEntryPoint GLCompute %main "main" %ids %all %push
OpExecutionMode %main LocalSize 24 1 1
OpDecorate %ids BuiltIn GlobalInvocationId
OpDecorate %words ArrayStride 4
OpDecorate %address ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %pushed Block
OpMemberDecorate %pushed 0 Offset 8
OpDecorate %all DescriptorSet 0
OpDecorate %all Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%long = OpTypeInt 64 0
%0 = OpConstant %uint 0
%1 = OpConstant %uint 1
%5 = OpConstant %uint 5
%uvec3 = OpTypeVector %uint 3
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%blocks = OpTypeArray %block %1
%address = OpTypePointer PhysicalStorageBuffer %uint
%pushed = OpTypeStruct %address
%to_ids = OpTypePointer Input %uvec3
%to_blocks = OpTypePointer StorageBuffer %blocks
%to_word = OpTypePointer StorageBuffer %uint
%to_pushed = OpTypePointer PushConstant %pushed
%ids = OpVariable %to_ids Input
%all = OpVariable %to_blocks StorageBuffer
%push = OpVariable %to_pushed PushConstant
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%entry = OpLabel
%id = OpLoad %uvec3 %ids
%i = OpCompositeExtract %uint %id 0
%constants = OpLoad %pushed %push
%start = OpCompositeExtract %address %constants 0
%step = OpISub %uint %i %5
%moved = OpPtrAccessChain %address %start %step
%value = OpLoad %uint %moved Aligned 4
%is_start = OpPtrEqual %bool %moved %start
%own = OpAccessChain %to_word %all %0 %0 %i
%beyond = OpAccessChain %to_word %all %1 %0 %i
%chosen = OpSelect %to_word %is_start %beyond %own
OpStore %chosen %value
OpReturn
OpFunctionEnd
"#;

#[test]
fn steps_and_variable_pointers() {
    let Some(spirv) = lanelift_testkit::spirv_assembly(ASSEMBLY) else { return };
    let case: Case = ("assembly", |i| if i == 5 { 0 } else { at(1, i.wrapping_sub(3)) }, unchanged);
    let func = kernel(&spirv, &[], &checked());
    assert_no_faults(&faults(&case, &func, &launch_with_ranges(), 2));

    let plain = lanelift_testkit::spirv_assembly(&ASSEMBLY.replace("OpStore %chosen", "OpStore %own")).unwrap();
    assert!(planned(kernel(&plain, &[], &checked())).1.remarks().is_empty());
}

#[test]
fn neighbours_are_never_gathered() {
    for (declarations, body) in [
        (ARRAYS, "a[one].v[I] = a[seven].v[I] + 1;"),
        (ARRAYS, "a[gl_WorkGroupID.y].v[I] = a[u[0].k].v[I] + 1;"),
        (ADDRESSES, "first.v[I] = Words(second).v[I] + Words(list).v[I + 3];"),
        (ADDRESSES, "Words(Node(list).next).v[I] = 1;"),
        (ADDRESSES, "Word(second + uint64_t(I) * 4).x = (Word(first) + I).x;"),
    ] {
        let Some(func) = shader(declarations, body) else { return };
        let (plan, module) = planned(func);
        assert!(module.remarks().is_empty() && !plan.contains(" 1 lane"), "{body}: {:?}\n{plan}", module.remarks());
    }
}
