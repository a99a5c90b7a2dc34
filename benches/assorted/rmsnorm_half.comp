#version 450
// Divides each row of halves by its root mean square. The first invocation adds up the partial sums.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float16_t src[]; };
layout(std430, binding = 1) readonly buffer WeightBuffer { float16_t weight[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float16_t dst[]; };
layout(push_constant) uniform Params { uint rows; uint cols; };
shared float partial[32];
shared float scale;

void main() {
    uint t = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * cols;
    float squares = 0.0;
    for (uint c = t; c < cols; c += gl_WorkGroupSize.x) squares += float(src[base + c]) * float(src[base + c]);
    partial[t] = squares;
    barrier();
    if (t == 0) {
        float total = 0.0;
        for (uint i = 0; i < 32; i++) total += partial[i];
        scale = inversesqrt(total / float(cols) + 1e-6);
    }
    barrier();
    for (uint c = t; c < cols; c += gl_WorkGroupSize.x) dst[base + c] = float16_t(float(src[base + c]) * scale * float(weight[c]));
}
