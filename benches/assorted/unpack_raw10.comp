#version 450
// Unpacks a camera's 10-bit samples: four high bytes, then one byte with their low bits.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint16_t dst[]; };
layout(push_constant) uniform Params { uint quads; };

void main() {
    uint q = gl_GlobalInvocationID.x;
    if (q >= quads) return;
    uint low = uint(src[5 * q + 4]);
    for (int k = 0; k < 4; k++) dst[4 * q + k] = uint16_t(uint(src[5 * q + k]) << 2 | bitfieldExtract(low, 2 * k, 2));
}
