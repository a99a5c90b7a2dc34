#version 450
// Turns each row of 256 weights into the share that lies before each one, by a sweep up a tree and a sweep down.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint rows; };
shared float tree[256];

void main() {
    uint t = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * 256;
    tree[t] = abs(src[base + t]);
    tree[t + 128] = abs(src[base + t + 128]);
    for (uint stride = 1; stride < 256; stride <<= 1) {
        barrier();
        uint i = (t + 1) * 2 * stride - 1;
        if (i < 256) tree[i] += tree[i - stride];
    }
    barrier();
    float total = tree[255];
    barrier();
    if (t == 0) tree[255] = 0.0;
    for (uint stride = 128; stride > 0; stride >>= 1) {
        barrier();
        uint i = (t + 1) * 2 * stride - 1;
        if (i < 256) {
            float left = tree[i - stride];
            tree[i - stride] = tree[i];
            tree[i] += left;
        }
    }
    barrier();
    dst[base + t] = tree[t] / total;
    dst[base + t + 128] = tree[t + 128] / total;
}
