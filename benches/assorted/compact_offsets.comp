#version 450
// For stream compaction: how many earlier elements of its block of 512 pass a test. Each invocation counts eight.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint16_t dst[]; };
layout(push_constant) uniform Params { uint blocks; float threshold; };
shared uint totals[64];

void main() {
    uint t = gl_LocalInvocationID.x, base = gl_GlobalInvocationID.x * 8, before[8], count = 0;
    for (uint k = 0; k < 8; k++) {
        before[k] = count;
        count += src[base + k] > threshold ? 1 : 0;
    }
    totals[t] = count;
    barrier();
    for (uint reach = 1; reach < 64; reach *= 2) {
        uint earlier = t >= reach ? totals[t - reach] : 0;
        barrier();
        totals[t] += earlier;
        barrier();
    }
    for (uint k = 0; k < 8; k++) dst[base + k] = uint16_t(totals[t] - count + before[k]);
}
