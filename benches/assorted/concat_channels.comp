#version 450
// Joins tensors of 29 and 17 interleaved channels of halves into one of 46.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer FirstBuffer { float16_t first[]; };
layout(std430, binding = 1) readonly buffer SecondBuffer { float16_t second[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float16_t dst[]; };
layout(push_constant) uniform Params { uint pixels; uint first_channels; uint second_channels; };

void main() {
    uint i = gl_GlobalInvocationID.x, channels = first_channels + second_channels;
    if (i >= pixels * channels) return;
    uint p = i / channels, c = i - p * channels;
    if (c < first_channels) dst[i] = first[p * first_channels + c];
    else dst[i] = second[p * second_channels + c - first_channels];
}
