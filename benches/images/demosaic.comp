#version 450
// Bilinear demosaicing of an RGGB sensor, a square of four pixels at a time. The sensor has a margin of one pixel.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 16, local_size_y = 8) in;
#ifdef BUFFERS
layout(binding = 0) readonly buffer Sensor { uint8_t sensor[]; };
layout(binding = 1) writeonly buffer Result { u8vec4 result[]; };
layout(push_constant) uniform Sizes { ivec2 sensor_size, size; };
uint load(ivec2 p) { return uint(sensor[p.y * sensor_size.x + p.x]); }
void store(ivec2 p, uvec4 colour) { result[p.y * size.x + p.x] = u8vec4(colour); }
#else
layout(binding = 0, r8ui) uniform readonly uimage2D sensor;
layout(binding = 1, rgba8ui) uniform writeonly uimage2D result;
#define size imageSize(result)
uint load(ivec2 p) { return imageLoad(sensor, p).r; }
void store(ivec2 p, uvec4 colour) { imageStore(result, p, colour); }
#endif

uint mean(uint a, uint b) { return (a + b + 1) >> 1; }
uint mean(uint a, uint b, uint c, uint d) { return (a + b + c + d + 2) >> 2; }

void main() {
    ivec2 p = 2 * ivec2(gl_GlobalInvocationID.xy);
    if (p.x >= size.x || p.y >= size.y) return;
    uint s[4][4];
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 4; x++) s[y][x] = load(p + ivec2(x, y));
    uint blue = mean(s[0][0], s[0][2], s[2][0], s[2][2]), red = mean(s[1][1], s[1][3], s[3][1], s[3][3]);
    store(p, uvec4(s[1][1], mean(s[0][1], s[1][0], s[1][2], s[2][1]), blue, 255));
    store(p + ivec2(1, 0), uvec4(mean(s[1][1], s[1][3]), s[1][2], mean(s[0][2], s[2][2]), 255));
    store(p + ivec2(0, 1), uvec4(mean(s[1][1], s[3][1]), s[2][1], mean(s[2][0], s[2][2]), 255));
    store(p + ivec2(1, 1), uvec4(red, mean(s[1][2], s[2][1], s[2][3], s[3][2]), s[2][2], 255));
}
