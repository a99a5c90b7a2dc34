//! `compile --emit header`, judged by C and C++ compilers.

use lanelift_testkit::{glsl, run, tool};

use crate::Workspace;

/// Its `bias` is used only if the text has `USE_BIAS`.
const LAYER: &str = "#version 450
    layout(local_size_x = 4) in;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) readonly buffer Bias { float bias[]; };
    layout(set = 1, binding = 0) buffer Sums { float data[]; } y;
    layout(binding = 2) readonly buffer Pair { int data[]; } scratch[2];
    struct Range { uint low, high; };
    layout(push_constant) uniform P { float gain; vec2 signed; layout(offset = 32) Range range; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (i >= range.low && i < range.high) y.data[i] = gain * x[i] + signed.y + scratch[1].data[0] USE_BIAS;
    }";

const CALLER: &str = r#"
    #include <assert.h>
    #include <stdio.h>
    #include "layer.h"
    #include "layer.h"
    int main(void) {
        const float x[] = {1, 2, 3}, bias[] = {100, 200, 300};
        const int32_t one = 1, ten = 10;
        float y[] = {0, 0, 0};
        const layer_x_buffer xs = {x, sizeof x};
        const layer_bias_buffer biases = {bias, sizeof bias};
        const layer_scratch_2_buffer pair[] = {{&one, 4}, {&ten, 4}};
        const layer_y_buffer ys = {y, sizeof y};
        static layer_push_constants push;
        push.gain = 2, push.signed_2[1] = 0.5f, push.range_low = 1, push.range_high = 3;
        assert(LAYER_WORKGROUP_SIZE_X == 4 && LAYER_SCRATCH_BYTES == 0 && sizeof push == 40);
        assert(!layer_run(xs, biases, pair, ys, &push, NULL, 1 << 16, 1 << 16, 1));
        assert(!layer_run_range(xs, biases, pair, ys, &push, NULL, 1, 1, 1, 0, 2));
        assert(layer_run(xs, biases, pair, ys, &push, NULL, 0, 1, 1) && y[1] == 0);
        assert(layer_run(xs, biases, pair, ys, &push, NULL, 1, 1, 1));
        printf("%g %g %g", y[0], y[1], y[2]);
    }"#;

#[test]
fn one_caller_suits_a_kernel_whether_or_not_it_uses_a_buffer() {
    let here = Workspace::new();
    let (Some(cc), true) = (tool("cc"), crate::local_targets().contains(&"host")) else { return };
    here.write("main.c", CALLER);
    for (bias, language, wanted) in [("+ bias[i]", "c -std=c99", "0 214.5 316.5"), ("", "c++", "0 14.5 16.5")] {
        let Some(spirv) = glsl(&LAYER.replace("USE_BIAS", bias)) else { return };
        here.write("layer.spv", spirv);
        here.expect(0, "compile layer.spv --symbol layer --emit header -o layer.h");
        here.expect(0, "compile layer.spv --symbol layer --emit obj -o layer.o");
        let flags = format!("-pedantic -Wall -Wextra -Werror layer.o -x {language} main.c -o main");
        run(&mut here.command(&cc, &flags)).unwrap_or_else(|fault| panic!("{fault}"));
        let said = run(&mut here.command(here.0.path().join("main"), "")).unwrap_or_else(|fault| panic!("{fault}"));
        assert_eq!(String::from_utf8_lossy(&said.stdout), wanted);
    }
}

#[test]
fn headers_go_together_and_need_no_c_library() {
    let here = Workspace::new();
    let Some(clang) = tool("clang-22") else { return };
    here.write("idle.wgsl", "@compute @workgroup_size(1) fn main() {}");
    here.expect(0, "compile idle.wgsl --target cortex-m55 --cancellable --emit header -o idle.h");
    here.expect(0, "compile scale.wgsl --target cortex-m55 --symbol scale --emit header -o scale.h");
    here.write("lanelift.h", include_str!("../../../capi/include/lanelift.h"));
    let caller = r#"
        #include "idle.h"
        #include "lanelift.h"
        #include "scale.h"
        bool both(scale_x_buffer x, scale_y_buffer y, const uint32_t *cancel) {
            const scale_push_constants push = {.gain = 2, .count = 3};
            return kernel_run(NULL, cancel, 1, 1, 1) && scale_run(x, y, &push, NULL, 1, 1, 1);
        }
        "#;
    here.write("main.c", caller);
    let flags = "--target=thumbv8.1m.main-none-eabihf -ffreestanding -pedantic -Wall -Wextra -Werror -c main.c";
    run(&mut here.command(clang, flags)).unwrap_or_else(|fault| panic!("{fault}"));
}

#[test]
fn what_can_have_no_header_is_refused() {
    let here = Workspace::new();
    here.write("f.clif", "function %f() {\nblock0:\n return\n}");
    here.assert_fails(1, "compile f.clif --target aarch64 --emit header", "only a shader");
    here.assert_fails(1, "compile scale.wgsl --target aarch64 --symbol a-b --emit header", "C identifier");
}
