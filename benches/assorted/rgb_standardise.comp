#version 450
// Turns three-byte RGB into float planes with a fixed mean and deviation for each channel.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 32, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint8_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint w; uint h; };

const vec3 MEAN = vec3(0.485, 0.456, 0.406), DEVIATION = vec3(0.229, 0.224, 0.225);

void main() {
    uvec2 p = gl_GlobalInvocationID.xy;
    if (p.x >= w || p.y >= h) return;
    uint i = p.y * w + p.x;
    vec3 rgb = vec3(uint(src[3 * i]), uint(src[3 * i + 1]), uint(src[3 * i + 2])) / 255.0;
    rgb = (rgb - MEAN) / DEVIATION;
    for (uint c = 0; c < 3; c++) dst[c * w * h + i] = rgb[c];
}
