//! `lanelift reduce`. In place of a bug, these tests use what a target may do differently from the interpreter.

use crate::Workspace;

/// NEON flushes the subnormal product to zero.
const FLUSHES: &str = "test run
target cortex-a7
function %double(i32) -> i32 {
block0(v0: i32):
    v1 = iadd v0, v0
    return v1
}
; run: %double(2) == 4
function %f(f32x4, i32) -> i32, f32x4 {
    fn0 = %double(i32) -> i32
block0(v0: f32x4, v1: i32):
    v2 = call fn0(v1)
    v3 = fabs v0
    jump block1(v2, v3)
block1(v4: i32, v5: f32x4):
    v6 = iconst.i32 1
    v7 = isub v4, v6
    v8 = fmul relaxed v5, v5
    v9 = fneg v8
    brif v7, block1(v7, v5), block2
block2:
    v10 = imul v1, v2
    return v10, v9
}
; print: %f([0x1.0p0 0x1.0p0 0x1.0p0 0x1.0p0], 3)
; print: %f([0x1.0p-70 0x1.0p0 0x1.0p0 0x1.0p0], 3)
";

#[test]
fn a_wrong_result_shrinks_to_a_filetest_of_the_instruction_at_fault() {
    let here = Workspace::new();
    here.write("large.clif", FLUSHES);
    here.assert_fails(1, "reduce large.clif --target interp", "every function compiles");
    if lanelift_testkit::tool("qemu-arm").is_none() {
        return;
    }
    assert_eq!(here.expect(0, "reduce large.clif -o small.clif").err, "reduced 12 instructions to 2\n");
    assert!(String::from_utf8(here.read("small.clif")).unwrap().contains("fmul relaxed"));
    assert!(here.expect(1, "test small.clif").out.ends_with("0 passed, 1 failed, 0 skipped\n"));
    assert_eq!(here.expect(0, "test small.clif --target interp").out, "1 passed, 0 failed, 0 skipped\n");
}

#[test]
fn a_kernel_that_strays_shrinks_to_its_store() {
    let here = Workspace::new();
    here.write(
        "large.clif",
        "test run\ntarget hexagonv66\nset bounds=off
        function %k() {
            kernel 8, 1, 1
            region0 = buffer 0
        block0:
            v0 = builtin global_x
            v1 = iconst.i32 0
            v2 = index_offset v1, v0, 4
            v3 = imul v0, v0
            v4 = bnot v3
            region_store region0, v4, v2
            return
        }
        ; dispatch: groups=1,1,1 buffers=32
        ; dispatch: groups=2,1,1 buffers=32 seed=1",
    );
    assert!(here.expect(1, "test large.clif").out.ends_with("1 passed, 1 failed, 0 skipped\n"));
    let small = here.expect(0, "reduce large.clif").out;
    assert!(small.contains("set bounds=off\n") && small.contains("region_store") && !small.contains("imul"), "{small}");
    here.write("small.clif", small);
    assert!(here.expect(1, "test small.clif").out.ends_with("0 passed, 1 failed, 0 skipped\n"));
}
