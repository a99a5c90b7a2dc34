#version 450
// Rounds floats to bfloat16, ties to even, and packs them two to a word. The grid strides over the data.
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { vec2 src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint dst[]; };
layout(push_constant) uniform Params { uint pairs; };
uint to_bfloat(float value) {
    uint bits = floatBitsToUint(value);
    return isnan(value) ? 0x7fc0u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16;
}

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < pairs; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x)
        dst[i] = to_bfloat(src[i].x) | to_bfloat(src[i].y) << 16;
}
