#version 450
// Expands RGB565 pixels to opaque RGBA8, two pixels for each invocation.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint dst[]; };
layout(push_constant) uniform Params { uint pairs; };

uint expand(uint p) {
    uint r = bitfieldExtract(p, 11, 5), g = bitfieldExtract(p, 5, 6), b = bitfieldExtract(p, 0, 5);
    return (r << 3 | r >> 2) | (g << 2 | g >> 4) << 8 | (b << 3 | b >> 2) << 16 | 0xff000000u;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= pairs) return;
    uint word = src[i];
    dst[2 * i] = expand(word & 0xffffu);
    dst[2 * i + 1] = expand(word >> 16);
}
