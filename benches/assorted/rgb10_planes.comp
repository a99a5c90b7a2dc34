#version 450
// Splits pixels of three 10-bit fields, in rows with a pitch, into three planes of halves.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 32, local_size_y = 4) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float16_t dst[]; };
layout(push_constant) uniform Params { uint width; uint height; uint pitch; };

void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    if (id.x >= width || id.y >= height) return;
    vec3 colour = vec3(uvec3(src[id.y * pitch + id.x]) >> uvec3(0, 10, 20) & 1023u) / 1023.0;
    for (uint c = 0; c < 3; c++) dst[(c * height + id.y) * width + id.x] = float16_t(colour[c]);
}
