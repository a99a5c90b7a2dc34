#version 450
// Gathers each 3 x 3 patch of a three-channel image into a row of 27, for a convolution as a matrix product.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint width; uint height; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= 27 * width * height) return;
    uint tap = i % 27, pixel = i / 27, x = pixel % width + tap / 3 % 3, y = pixel / width + tap / 9;
    dst[i] = src[(y * (width + 2) + x) * 3 + tap % 3];
}
