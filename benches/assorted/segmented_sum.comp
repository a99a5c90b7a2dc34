#version 450
// Running sums within blocks of 128 that start again wherever a bit mask marks the head of a segment.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) readonly buffer HeadsBuffer { uint heads[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint count; };
shared float sums[128];
shared bool closed[128];

void main() {
    uint i = gl_GlobalInvocationID.x, t = gl_LocalInvocationID.x;
    float sum = i < count ? src[i] : 0.0;
    bool head = i < count && (heads[i >> 5] >> (i & 31) & 1) != 0;
    for (uint offset = 1; offset < 128; offset <<= 1) {
        sums[t] = sum;
        closed[t] = head;
        barrier();
        if (t >= offset && !head) {
            sum += sums[t - offset];
            head = closed[t - offset];
        }
        barrier();
    }
    if (i < count) dst[i] = sum;
}
