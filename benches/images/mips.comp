#version 450
// The next three levels of a mip chain. The later two are made from workgroup memory.
layout(local_size_x = 16, local_size_y = 16) in;
#ifdef BUFFERS
layout(binding = 0) readonly buffer Source { uint source[]; };
layout(binding = 1) writeonly buffer First { uint first[]; };
layout(binding = 2) writeonly buffer Second { uint second[]; };
layout(binding = 3) writeonly buffer Third { uint third[]; };
layout(push_constant) uniform Sizes { ivec2 sizes[4]; };
vec4 load(ivec2 p) { return unpackUnorm4x8(source[p.y * sizes[0].x + p.x]); }
#define STORE(level, number, p, colour) \
    if (all(lessThan(p, sizes[number]))) level[(p).y * sizes[number].x + (p).x] = packUnorm4x8(colour)
#else
layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1, rgba8) uniform writeonly image2D first;
layout(binding = 2, rgba8) uniform writeonly image2D second;
layout(binding = 3, rgba8) uniform writeonly image2D third;
vec4 load(ivec2 p) { return imageLoad(source, p); }
#define STORE(level, number, p, colour) imageStore(level, p, colour)
#endif

shared vec4 fine[16][16], coarse[8][8];
#define MEAN(tile, q) (0.25 * (tile[q.y][q.x] + tile[q.y][q.x + 1] + tile[q.y + 1][q.x] + tile[q.y + 1][q.x + 1]))

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy), own = ivec2(gl_LocalInvocationID.xy), q = 2 * own;
    ivec2 group = ivec2(gl_WorkGroupID.xy);
    vec4 colour = 0.25 * (load(2 * p) + load(2 * p + ivec2(1, 0)) + load(2 * p + ivec2(0, 1)) + load(2 * p + 1));
    STORE(first, 1, p, colour);
    fine[own.y][own.x] = colour;
    barrier();
    if (own.x < 8 && own.y < 8) {
        colour = MEAN(fine, q);
        STORE(second, 2, 8 * group + own, colour);
        coarse[own.y][own.x] = colour;
    }
    barrier();
    if (own.x < 4 && own.y < 4) {
        colour = MEAN(coarse, q);
        STORE(third, 3, 4 * group + own, colour);
    }
}
