#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
// A product of halves that is summed in halves, eight rows for each invocation.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) writeonly buffer C { float16_t c[]; };
layout(push_constant) uniform P { uint depth; };

void main() {
    uint column = gl_GlobalInvocationID.x, first = gl_WorkGroupID.y * 8;
    float16_t sums[8];
    [[unroll]] for (uint r = 0; r < 8; r++) sums[r] = 0.0hf;
    for (uint k = 0; k < depth; k++)
        [[unroll]] for (uint r = 0; r < 8; r++) sums[r] = fma(a[(first + r) * depth + k], b[k * 64 + column], sums[r]);
    [[unroll]] for (uint r = 0; r < 8; r++) c[(first + r) * 64 + column] = sums[r];
}
