#version 450
// Packs a mask of the bytes above a threshold, eight to a byte with the first in the top bit.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint8_t dst[]; };
layout(push_constant) uniform Params { uint bytes; uint threshold; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= bytes) return;
    uint bits = 0;
    for (uint k = 0; k < 8; k++)
        if (uint(src[8 * i + k]) > threshold) bits |= 0x80u >> k;
    dst[i] = uint8_t(bits);
}
