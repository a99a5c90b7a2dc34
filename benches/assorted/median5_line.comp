#version 450
// A running median of five over 16-bit samples.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { int16_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { int16_t dst[]; };
layout(push_constant) uniform Params { uint count; };

shared int window[132];

void main() {
    uint t = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    window[t] = int(src[min(i, count + 3)]);
    if (t < 4) window[128 + t] = int(src[min(i + 128, count + 3)]);
    barrier();
    if (i >= count) return;
    int a = window[t], b = window[t + 1], c = window[t + 2], d = window[t + 3], e = window[t + 4];
    int f = max(min(a, b), min(c, d)), g = min(max(a, b), max(c, d));
    dst[i] = int16_t(clamp(e, min(f, g), max(f, g)));
}
