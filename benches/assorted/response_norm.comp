#version 450
// Divides each value by one plus the scaled energy of the five nearest of 13 planes.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { int area; int channels; float alpha; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i >= area * channels) return;
    int c = i / area, p = i - c * area;
    float energy = 0.0;
    for (int k = max(c - 2, 0); k <= min(c + 2, channels - 1); k++) {
        float v = src[k * area + p];
        energy += v * v;
    }
    dst[i] = src[i] / (1.0 + alpha * energy);
}
