#version 450
// The least Hamming distance from each 128-bit descriptor to any in a list.
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer QueriesBuffer { uvec4 queries[]; };
layout(std430, binding = 1) readonly buffer KnownBuffer { uvec4 known[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { uint dst[]; };
layout(push_constant) uniform Params { uint count; uint entries; };

shared uint nearest;

void main() {
    uint t = gl_LocalInvocationIndex;
    if (t == 0) nearest = 128;
    barrier();
    uvec4 q = queries[gl_WorkGroupID.x];
    uint best = 128;
    for (uint k = t; k < entries; k += gl_WorkGroupSize.x) {
        ivec4 bits = bitCount(q ^ known[k]);
        best = min(best, uint(bits.x + bits.y + bits.z + bits.w));
    }
    atomicMin(nearest, best);
    barrier();
    if (t == 0) dst[gl_WorkGroupID.x] = nearest;
}
