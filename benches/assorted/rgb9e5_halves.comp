#version 450
// Expands pixels of three 9-bit mantissas and one shared exponent into three halves.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float16_t dst[]; };
layout(push_constant) uniform Params { uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    uint word = src[i];
    uvec3 mantissa = uvec3(bitfieldExtract(word, 0, 9), bitfieldExtract(word, 9, 9), bitfieldExtract(word, 18, 9));
    vec3 rgb = vec3(mantissa) * exp2(float(word >> 27) - 24.0);
    dst[3 * i] = float16_t(rgb.r);
    dst[3 * i + 1] = float16_t(rgb.g);
    dst[3 * i + 2] = float16_t(rgb.b);
}
