#version 450
// Averages each 16-bit depth with those of its eight neighbours that are near it, giving metres. The input has a border; zero means no reading.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 32, local_size_y = 4) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint16_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint width; uint height; int reach; float unit; };

void main() {
    uint x = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y, pitch = width + 2;
    if (x >= width || y >= height) return;
    int centre = int(src[(y + 1) * pitch + x + 1]), sum = 0, count = 0;
    for (uint dy = 0; dy < 3; dy++)
        for (uint dx = 0; dx < 3; dx++) {
            int depth = int(src[(y + dy) * pitch + x + dx]);
            if (depth != 0 && abs(depth - centre) <= reach) {
                sum += depth;
                count++;
            }
        }
    dst[y * width + x] = centre == 0 ? 0.0 : unit * float(sum) / float(count);
}
