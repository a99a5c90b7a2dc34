#version 450
// The first pass of an integral image: running sums along each row of bytes.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint dst[]; };
layout(push_constant) uniform Params { uint width; uint height; };

void main() {
    uint y = gl_GlobalInvocationID.x;
    if (y >= height) return;
    uint sum = 0;
    for (uint x = 0; x < width; x++) {
        sum += uint(src[y * width + x]);
        dst[y * width + x] = sum;
    }
}
