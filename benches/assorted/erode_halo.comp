#version 450
// Erodes a grey image by a 3 x 3 square. A workgroup loads its tile and halo together, repeating the edges.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint8_t dst[]; };
layout(push_constant) uniform Params { int width; int height; };
shared uint tile[18][18];

void main() {
    ivec2 origin = ivec2(gl_WorkGroupID.xy) * 16 - 1, id = ivec2(gl_GlobalInvocationID.xy);
    for (uint i = gl_LocalInvocationIndex; i < 18 * 18; i += 256) {
        ivec2 p = clamp(origin + ivec2(i % 18, i / 18), ivec2(0), ivec2(width, height) - 1);
        tile[i / 18][i % 18] = uint(src[p.y * width + p.x]);
    }
    barrier();
    if (id.x >= width || id.y >= height) return;
    uint least = 255;
    for (uint dy = 0; dy < 3; dy++)
        for (uint dx = 0; dx < 3; dx++) least = min(least, tile[gl_LocalInvocationID.y + dy][gl_LocalInvocationID.x + dx]);
    dst[id.y * width + id.x] = uint8_t(least);
}
