#version 450
// The Sobel edge strength of a byte image that has a one-pixel border.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint8_t dst[]; };
layout(push_constant) uniform Params { uint w; uint h; };

shared int tile[18][18];

void main() {
    uvec2 origin = gl_WorkGroupID.xy * 16, p = gl_GlobalInvocationID.xy;
    for (uint i = gl_LocalInvocationIndex; i < 18 * 18; i += 256) {
        uvec2 q = min(origin + uvec2(i % 18, i / 18), uvec2(w + 1, h + 1));
        tile[i / 18][i % 18] = int(src[q.y * (w + 2) + q.x]);
    }
    barrier();
    if (p.x >= w || p.y >= h) return;
    uint x = gl_LocalInvocationID.x, y = gl_LocalInvocationID.y;
    int gx = tile[y][x + 2] - tile[y][x] + 2 * (tile[y + 1][x + 2] - tile[y + 1][x]) + tile[y + 2][x + 2] - tile[y + 2][x];
    int gy = tile[y + 2][x] - tile[y][x] + 2 * (tile[y + 2][x + 1] - tile[y][x + 1]) + tile[y + 2][x + 2] - tile[y][x + 2];
    dst[p.y * w + p.x] = uint8_t(min((abs(gx) + abs(gy)) / 4, 255));
}
