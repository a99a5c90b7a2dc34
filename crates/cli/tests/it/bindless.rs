//! Arrays of buffers, and ranges for addresses.

use crate::{Workspace, local_targets};

const ARRAY: &str = "
enable wgpu_binding_array;
struct Term { k: u32 }
@group(0) @binding(0) var<storage, read_write> sums: array<u32>;
@group(0) @binding(1) var<storage> terms: binding_array<Term>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) { sums[i] = terms[i].k + 1; }";

const ADDRESS: &str = "#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference) buffer Bytes { uint v[]; };
layout(push_constant) uniform P { Bytes from, to; };
void main() { to.v[gl_LocalInvocationIndex] = from.v[gl_LocalInvocationIndex] + 1; }";

#[test]
fn an_array_is_bound_element_by_element() {
    let here = Workspace::new();
    here.write("array.wgsl", ARRAY);
    for target in local_targets() {
        let data = "--zeros 0:0=16 --values 0:1=10 --values 0:1[2]=30 --print 0:0";
        let said = here.expect(0, &format!("run array.wgsl --target {target} --groups 1 {data}"));
        assert_eq!((said.out.as_str(), said.err.as_str()), ("0:0 = [11, 1, 31, 1]\n", ""));
    }
    here.assert_fails(1, "run array.wgsl --target interp --groups 1 --zeros 0:0=16", "0:1");
    let compile = "compile array.wgsl --target cortex-m55 -o array.s";
    assert!(here.expect(0, compile).err.contains("0:1 is assumed to have 16 elements"));
    assert_eq!(here.expect(0, &format!("{compile} --array-length 0:1=5")).err, "");
    assert!(here.expect(0, "inspect array.wgsl --target interp --array-length 0:1=5").out.contains("compiled for 5"));
}

#[test]
fn addresses_reach_the_ranges() {
    let (here, Some(spirv)) = (Workspace::new(), lanelift_testkit::glsl_for("vulkan1.2", ADDRESS)) else { return };
    here.write("address.spv", spirv);
    here.write("from.bin", [5_u32, 6, 7].map(u32::to_le_bytes).concat());
    for target in local_targets() {
        let data = "--buffer range:0=from.bin --zeros range:2=12 --push-values 0x100000004,0x300000000";
        here.expect(0, &format!("run address.spv --target {target} --groups 1 {data} --output range:2=to.bin"));
        assert_eq!(here.read("to.bin"), [7_u32, 8, 1].map(u32::to_le_bytes).concat());
    }
    assert!(here.expect(0, "inspect address.spv --target interp").out.contains("ranges for addresses: written"));
}
