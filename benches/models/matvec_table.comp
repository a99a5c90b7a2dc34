#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_GOOGLE_include_directive : require
// Four-bit codes for sixteen levels, times a vector. Four invocations share a block, whose words are pairs of halves.
layout(local_size_x = 32) in;
struct Block { float16_t scale; uint16_t codes[8]; };
layout(binding = 0) readonly buffer W { Block blocks[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
const uint BLOCKS = 48;
const float LEVELS[16] = { -90, -61, -42, -29, -19, -12, -6, -2, 2, 6, 12, 19, 29, 42, 61, 90 };
#include "row_sum.glsl"

void main() {
    uint row = gl_WorkGroupID.x, own = gl_LocalInvocationID.x;
    float sum = 0;
    for (uint k = 0; k < BLOCKS * 4; k += 32) {
        uint block = row * BLOCKS + (k + own) / 4, at = own % 4 * 2;
        uint word = blocks[block].codes[at] | uint(blocks[block].codes[at + 1]) << 16;
        float part = 0;
        [[unroll]] for (uint j = 0; j < 8; j++) part += LEVELS[word >> 4 * j & 15] * x[(k + own) * 8 + j];
        sum += part * float(blocks[block].scale);
    }
    sum = row_sum(sum);
    if (own == 0) y[row] = sum;
}
