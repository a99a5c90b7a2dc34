#version 450
// A 2x2 minimum pool of a seven-channel byte image, all channels in one invocation.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint8_t dst[]; };
layout(push_constant) uniform Params { uint w; uint h; };

const uint C = 7;

void main() {
    uvec2 p = gl_GlobalInvocationID.xy;
    if (p.x >= w || p.y >= h) return;
    uint pitch = 2 * w * C, corner = 2 * p.y * pitch + 2 * p.x * C;
    for (uint c = 0; c < C; c++) {
        uint i = corner + c;
        uint top = min(uint(src[i]), uint(src[i + C])), bottom = min(uint(src[i + pitch]), uint(src[i + pitch + C]));
        dst[(p.y * w + p.x) * C + c] = uint8_t(min(top, bottom));
    }
}
