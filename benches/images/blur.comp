#version 450
// A 3 x 3 Gaussian blur that repeats the edge.
layout(local_size_x = 16, local_size_y = 16) in;
#ifdef BUFFERS
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
layout(push_constant) uniform Sizes { ivec2 size; };
vec4 load(ivec2 p) { return unpackUnorm4x8(source[p.y * size.x + p.x]); }
void store(ivec2 p, vec4 colour) { result[p.y * size.x + p.x] = packUnorm4x8(colour); }
#else
layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1, rgba8) uniform writeonly image2D result;
#define size imageSize(source)
vec4 load(ivec2 p) { return imageLoad(source, p); }
void store(ivec2 p, vec4 colour) { imageStore(result, p, colour); }
#endif

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    if (p.x >= size.x || p.y >= size.y) return;
    vec4 sum = vec4(0);
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += load(clamp(p + ivec2(x, y), ivec2(0), size - 1)) * float((2 - abs(x)) * (2 - abs(y)));
    store(p, sum / 16.0);
}
