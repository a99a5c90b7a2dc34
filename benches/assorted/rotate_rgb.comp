#version 450
// Turns an image of three bytes a pixel through half a circle, and swaps red with blue.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint8_t dst[]; };
layout(push_constant) uniform Params { uint width; uint height; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    if (x >= width || y >= height) return;
    uint from = 3 * ((height - 1 - y) * width + (width - 1 - x)), to = 3 * (y * width + x);
    dst[to] = src[from + 2];
    dst[to + 1] = src[from + 1];
    dst[to + 2] = src[from];
}
