#version 450
// The curl of a field of 2-D velocities. A workgroup shares a tile whose border invocations only load, repeating the edges.
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer VelocityBuffer { vec2 velocity[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { int width; int height; float scale; };
shared vec2 tile[16][16];

void main() {
    ivec2 t = ivec2(gl_LocalInvocationID.xy), size = ivec2(width, height);
    ivec2 p = ivec2(gl_WorkGroupID.xy) * 14 + t - 1, from = clamp(p, ivec2(0), size - 1);
    tile[t.y][t.x] = velocity[from.y * width + from.x];
    barrier();
    if (any(lessThan(t, ivec2(1))) || any(greaterThan(t, ivec2(14))) || any(greaterThanEqual(p, size))) return;
    float across = tile[t.y][t.x + 1].y - tile[t.y][t.x - 1].y, along = tile[t.y + 1][t.x].x - tile[t.y - 1][t.x].x;
    dst[p.y * width + p.x] = (across - along) * scale;
}
