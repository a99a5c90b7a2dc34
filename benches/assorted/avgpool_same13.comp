#version 450
// A 3 x 3 average pool of stride 2 over 13 interleaved channels. Padding is left out of the count.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { int width; int height; int channels; };

void main() {
    int out_w = (width + 1) / 2, out_h = (height + 1) / 2, i = int(gl_GlobalInvocationID.x);
    if (i >= out_w * out_h * channels) return;
    int c = i % channels, x = i / channels % out_w, y = i / (channels * out_w);
    float sum = 0.0, count = 0.0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) {
            int sx = 2 * x + dx, sy = 2 * y + dy;
            if (sx < 0 || sy < 0 || sx >= width || sy >= height) continue;
            sum += src[(sy * width + sx) * channels + c];
            count += 1.0;
        }
    dst[i] = sum / count;
}
