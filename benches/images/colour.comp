#version 450
// A camera's NV12 planes to RGBA.
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 16, local_size_y = 16) in;
#ifdef BUFFERS
layout(binding = 0) readonly buffer Luma { uint8_t luma[]; };
layout(binding = 1) readonly buffer Chroma { u8vec2 chroma[]; };
layout(binding = 2) writeonly buffer Result { uint result[]; };
layout(push_constant) uniform Sizes { ivec2 size, chroma_size; };
float load_luma(ivec2 p) { return float(uint(luma[p.y * size.x + p.x])) / 255.0; }
vec2 load_chroma(ivec2 p) { return vec2(uvec2(chroma[p.y * chroma_size.x + p.x])) / 255.0; }
void store(ivec2 p, vec4 colour) { result[p.y * size.x + p.x] = packUnorm4x8(colour); }
#else
layout(binding = 0) uniform sampler2D luma;
layout(binding = 1) uniform sampler2D chroma;
layout(binding = 2, rgba8) uniform writeonly image2D result;
#define size imageSize(result)
float load_luma(ivec2 p) { return texelFetch(luma, p, 0).r; }
vec2 load_chroma(ivec2 p) { return texelFetch(chroma, p, 0).rg; }
void store(ivec2 p, vec4 colour) { imageStore(result, p, colour); }
#endif

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (p.x >= size.x || p.y >= size.y) return;
    float y = 1.164 * (load_luma(p) - 0.0625);
    vec2 c = load_chroma(p >> 1) - 0.5;
    store(p, vec4(y + 1.793 * c.y, y - 0.213 * c.x - 0.533 * c.y, y + 2.112 * c.x, 1));
}
