#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_GOOGLE_include_directive : require
// Six-bit weights times a vector, two rows at a time. Their scales pass through workgroup memory, so barriers lie
// between the loads of the vector that the rows could share.
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer W { uint words[]; };
layout(binding = 1) readonly buffer S { float scales[]; };
layout(binding = 2) readonly buffer X { vec4 x[]; };
layout(binding = 3) writeonly buffer Y { float y[]; };
const uint BLOCKS = 6;
shared float staged[2][16];
#include "row_sum.glsl"

void main() {
    uint own = gl_LocalInvocationID.x;
    float sums[2] = { 0, 0 };
    for (uint k = 0; k < BLOCKS; k++) {
        [[unroll]] for (uint r = 0; r < 2; r++) {
            uint block = (gl_WorkGroupID.x * 2 + r) * BLOCKS + k;
            staged[r][own] = scales[block * 16 + own];
            barrier();
            [[unroll]] for (uint j = 0; j < 4; j++) {
                vec4 weights = vec4(unpack8(words[block * 64 + j * 16 + own] & 0x3f3f3f3f)) - 32;
                sums[r] += staged[r][j * 4 + own / 4] * dot(weights, x[k * 64 + j * 16 + own]);
            }
        }
    }
    [[unroll]] for (uint r = 0; r < 2; r++) {
        float sum = row_sum(sums[r]);
        if (own == 0) y[gl_WorkGroupID.x * 2 + r] = sum;
    }
}
