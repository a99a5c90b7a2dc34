#version 450
// A bilinear resize.
layout(local_size_x = 16, local_size_y = 16) in;
#ifdef BUFFERS
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
layout(push_constant) uniform Sizes { ivec2 source_size, size; };
vec4 load(int x, int y) { return unpackUnorm4x8(source[y * source_size.x + x]); }
vec4 look(vec2 place) {
    vec2 texels = clamp(place * vec2(source_size) - 0.5, vec2(0), vec2(source_size - 1));
    ivec2 a = ivec2(texels), b = min(a + 1, source_size - 1);
    vec2 t = texels - vec2(a);
    return mix(mix(load(a.x, a.y), load(b.x, a.y), t.x), mix(load(a.x, b.y), load(b.x, b.y), t.x), t.y);
}
void store(ivec2 p, vec4 colour) { result[p.y * size.x + p.x] = packUnorm4x8(colour); }
#else
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba8) uniform writeonly image2D result;
#define size imageSize(result)
vec4 look(vec2 place) { return textureLod(source, place, 0); }
void store(ivec2 p, vec4 colour) { imageStore(result, p, colour); }
#endif

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (p.x >= size.x || p.y >= size.y) return;
    store(p, look((vec2(p) + 0.5) / vec2(size)));
}
