#version 450
// The 16-bit distance from each pixel to the nearest bright byte in its column, by one sweep down and one up.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) buffer DstBuffer { uint16_t dst[]; };
layout(push_constant) uniform Params { uint width; uint height; uint threshold; };

void main() {
    uint x = gl_GlobalInvocationID.x;
    if (x >= width) return;
    uint gap = height;
    for (uint y = 0; y < height; y++) {
        gap = uint(src[y * width + x]) >= threshold ? 0 : gap + 1;
        dst[y * width + x] = uint16_t(gap);
    }
    for (int y = int(height) - 2; y >= 0; y--) {
        gap = min(gap + 1, uint(dst[y * width + x]));
        dst[y * width + x] = uint16_t(gap);
    }
}
