#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_GOOGLE_include_directive : require
// Halves times a vector, four at a time. The fields of the vectors are only summed.
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer W { f16vec4 weights[]; };
layout(binding = 1) readonly buffer X { vec4 x[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
const uint QUADS = 384;
#include "row_sum.glsl"

void main() {
    uint row = gl_WorkGroupID.x, own = gl_LocalInvocationID.x;
    float sum = 0;
    for (uint k = 0; k < QUADS; k += 32) sum += dot(vec4(weights[row * QUADS + k + own]), x[k + own]);
    sum = row_sum(sum);
    if (own == 0) y[row] = sum;
}
