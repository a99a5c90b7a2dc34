#version 450
// Inclusive prefix sums of 16-bit counts, starting again every 128 elements.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer CountsBuffer { uint16_t counts[]; };
layout(std430, binding = 1) writeonly buffer SumsBuffer { uint sums[]; };
layout(push_constant) uniform Params { uint total; };

shared uint temp[128];

void main() {
    uint t = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    temp[t] = i < total ? uint(counts[i]) : 0;
    barrier();
    for (uint offset = 1; offset < 128; offset *= 2) {
        uint left = t >= offset ? temp[t - offset] : 0;
        barrier();
        temp[t] += left;
        barrier();
    }
    if (i < total) sums[i] = temp[t];
}
