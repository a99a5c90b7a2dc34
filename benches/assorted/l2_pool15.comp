#version 450
// The root of the sum of squares over 3 x 3 windows, two pixels apart, in an image of 15 interleaved channels.
layout(local_size_x = 16, local_size_y = 4) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint width; uint height; uint channels; };

void main() {
    uint c = gl_GlobalInvocationID.x, x = gl_GlobalInvocationID.y, y = gl_GlobalInvocationID.z;
    if (c >= channels || x >= width || y >= height) return;
    uint in_width = 2 * width + 1;
    float sum = 1e-12;
    for (uint ky = 0; ky < 3; ky++)
        for (uint kx = 0; kx < 3; kx++) {
            float v = src[((2 * y + ky) * in_width + 2 * x + kx) * channels + c];
            sum += v * v;
        }
    dst[(y * width + x) * channels + c] = sqrt(sum);
}
