#version 450
// Rotates pairs of features in each attention head by a table of cosines and sines.
layout(local_size_x = 32, local_size_y = 2, local_size_z = 2) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { vec2 src[]; };
layout(std430, binding = 1) readonly buffer TurnBuffer { vec2 turn[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { vec2 dst[]; };
layout(push_constant) uniform Params { uint pairs; uint heads; uint tokens; };

void main() {
    uvec3 id = gl_GlobalInvocationID;
    if (any(greaterThanEqual(id, uvec3(pairs, heads, tokens)))) return;
    uint i = (id.z * heads + id.y) * pairs + id.x;
    vec2 v = src[i], cs = turn[id.z * pairs + id.x];
    dst[i] = vec2(v.x * cs.x - v.y * cs.y, v.x * cs.y + v.y * cs.x);
}
