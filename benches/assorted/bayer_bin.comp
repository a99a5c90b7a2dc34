#version 450
// Turns each 2 x 2 cell of an RGGB mosaic into one RGB pixel, less the black level.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer RawBuffer { uint16_t raw[]; };
layout(std430, binding = 1) writeonly buffer RgbBuffer { uint16_t rgb[]; };
layout(push_constant) uniform Params { uint width; uint height; uint black; };
uint sample_at(uvec2 p) { return max(uint(raw[p.y * 2 * width + p.x]), black) - black; }

void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(id, uvec2(width, height)))) return;
    uint o = (id.y * width + id.x) * 3;
    rgb[o] = uint16_t(sample_at(2 * id));
    rgb[o + 1] = uint16_t((sample_at(2 * id + uvec2(1, 0)) + sample_at(2 * id + uvec2(0, 1)) + 1) / 2);
    rgb[o + 2] = uint16_t(sample_at(2 * id + 1));
}
