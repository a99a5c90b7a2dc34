#version 450
// Standardises each byte pixel by the mean and variance of the 5 x 5 around it, from a shared tile that repeats the edges.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { int width; int height; float epsilon; };
shared float tile[20][20];

void main() {
    ivec2 size = ivec2(width, height), origin = ivec2(gl_WorkGroupID.xy) * 16 - 2;
    for (uint i = gl_LocalInvocationIndex; i < 400; i += 256) {
        ivec2 from = clamp(origin + ivec2(i % 20, i / 20), ivec2(0), size - 1);
        tile[i / 20][i % 20] = float(src[from.y * width + from.x]);
    }
    barrier();
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), t = ivec2(gl_LocalInvocationID.xy);
    if (any(greaterThanEqual(p, size))) return;
    float sum = 0.0, squares = 0.0;
    for (int dy = 0; dy < 5; dy++)
        for (int dx = 0; dx < 5; dx++) {
            float v = tile[t.y + dy][t.x + dx];
            sum += v;
            squares += v * v;
        }
    float mean = sum / 25.0, variance = max(squares / 25.0 - mean * mean, 0.0);
    dst[p.y * width + p.x] = (tile[t.y + 2][t.x + 2] - mean) * inversesqrt(variance + epsilon);
}
