#version 450
// The largest magnitude in each window of four frames of five-channel audio.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 8, local_size_y = 32) in;
const uint CHANNELS = 5;
layout(std430, binding = 0) readonly buffer SrcBuffer { int16_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint16_t dst[]; };
layout(push_constant) uniform Params { uint windows; };

void main() {
    uint c = gl_GlobalInvocationID.x, w = gl_GlobalInvocationID.y;
    if (c >= CHANNELS || w >= windows) return;
    int peak = 0;
    for (uint f = 0; f < 4; f++) peak = max(peak, abs(int(src[(4 * w + f) * CHANNELS + c])));
    dst[w * CHANNELS + c] = uint16_t(peak);
}
