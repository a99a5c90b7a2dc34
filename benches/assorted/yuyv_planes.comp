#version 450
// Splits packed YUYV video into I420 planes. The chroma of each pair of rows is averaged.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 32, local_size_y = 4) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint8_t dst[]; };
layout(push_constant) uniform Params { uint half_width; uint half_height; };

uvec4 bytes(uint word) { return (uvec4(word) >> uvec4(0, 8, 16, 24)) & 255; }

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    if (x >= half_width || y >= half_height) return;
    uint upper = 2 * y * half_width + x, lower = upper + half_width, area = half_width * half_height;
    uvec4 a = bytes(src[upper]), b = bytes(src[lower]);
    dst[2 * upper] = uint8_t(a.x);
    dst[2 * upper + 1] = uint8_t(a.z);
    dst[2 * lower] = uint8_t(b.x);
    dst[2 * lower + 1] = uint8_t(b.z);
    uvec2 chroma = (a.yw + b.yw + 1) / 2;
    dst[4 * area + y * half_width + x] = uint8_t(chroma.x);
    dst[5 * area + y * half_width + x] = uint8_t(chroma.y);
}
