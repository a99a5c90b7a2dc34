#version 450
// Colour grading through a 3-D look-up table.
layout(local_size_x = 16, local_size_y = 16) in;
const int STEPS = 17;
#ifdef BUFFERS
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) readonly buffer Table { uint table[]; };
layout(binding = 2) writeonly buffer Result { uint result[]; };
layout(push_constant) uniform Sizes { ivec2 size; };
vec4 load(ivec2 p) { return unpackUnorm4x8(source[p.y * size.x + p.x]); }
vec3 entry(int x, int y, int z) { return unpackUnorm4x8(table[(z * STEPS + y) * STEPS + x]).rgb; }
vec3 look(vec3 place) {
    vec3 texels = clamp(place * STEPS - 0.5, 0, STEPS - 1);
    ivec3 a = ivec3(texels), b = min(a + 1, STEPS - 1);
    vec3 t = texels - vec3(a), planes[2];
    for (int side = 0; side < 2; side++) {
        int z = side == 0 ? a.z : b.z;
        vec3 low = mix(entry(a.x, a.y, z), entry(b.x, a.y, z), t.x);
        planes[side] = mix(low, mix(entry(a.x, b.y, z), entry(b.x, b.y, z), t.x), t.y);
    }
    return mix(planes[0], planes[1], t.z);
}
void store(ivec2 p, vec4 colour) { result[p.y * size.x + p.x] = packUnorm4x8(colour); }
#else
layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1) uniform sampler3D table;
layout(binding = 2, rgba8) uniform writeonly image2D result;
#define size imageSize(source)
vec4 load(ivec2 p) { return imageLoad(source, p); }
vec3 look(vec3 place) { return textureLod(table, place, 0).rgb; }
void store(ivec2 p, vec4 colour) { imageStore(result, p, colour); }
#endif

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (p.x >= size.x || p.y >= size.y) return;
    vec4 colour = load(p);
    store(p, vec4(look((colour.rgb * (STEPS - 1) + 0.5) / STEPS), colour.a));
}
