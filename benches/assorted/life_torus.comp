#version 450
// One step of the Game of Life on a board of bytes that wraps at its edges. A cell is alive if its low bit is set.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 16, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint8_t dst[]; };
layout(push_constant) uniform Params { uint width; uint height; };

uint cell(uint x, uint y) { return uint(src[y * width + x]) & 1; }

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    if (x >= width || y >= height) return;
    uint left = (x + width - 1) % width, right = (x + 1) % width;
    uint up = (y + height - 1) % height, down = (y + 1) % height;
    uint around = cell(left, up) + cell(x, up) + cell(right, up) + cell(left, y) + cell(right, y)
                + cell(left, down) + cell(x, down) + cell(right, down);
    dst[y * width + x] = uint8_t(around == 3 || (around == 2 && cell(x, y) == 1) ? 1 : 0);
}
