#version 450
// Rearranges twelve planes into three of twice the width and height.
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint w; uint h; uint channels; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= channels * 4 * w * h) return;
    uint x = i % (2 * w), y = i / (2 * w) % (2 * h), c = i / (4 * w * h);
    uint plane = c * 4 + (y % 2) * 2 + x % 2;
    dst[i] = src[(plane * h + y / 2) * w + x / 2];
}
