#version 450
// Group normalisation: a workgroup takes the statistics of three planes, then scales each plane.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) readonly buffer GainBuffer { float gain[]; };
layout(std430, binding = 2) readonly buffer BiasBuffer { float bias[]; };
layout(std430, binding = 3) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint groups; uint planes; uint area; };
shared vec2 partial[128];

void main() {
    uint t = gl_LocalInvocationID.x, g = gl_WorkGroupID.x, size = planes * area;
    vec2 sums = vec2(0.0);
    for (uint i = t; i < size; i += 128) {
        float v = src[g * size + i];
        sums += vec2(v, v * v);
    }
    partial[t] = sums;
    barrier();
    for (uint reach = 64; reach > 0; reach >>= 1) {
        if (t < reach) partial[t] += partial[t + reach];
        barrier();
    }
    float mean = partial[0].x / float(size), scale = inversesqrt(partial[0].y / float(size) - mean * mean + 1e-5);
    for (uint i = t; i < size; i += 128) {
        uint c = g * planes + i / area;
        dst[g * size + i] = (src[g * size + i] - mean) * scale * gain[c] + bias[c];
    }
}
