#version 450
// A Gaussian of nine taps along rows. The first invocations also load the apron, which is zero outside the image.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { int width; int height; };
const float WEIGHTS[5] = float[](0.2270, 0.1946, 0.1216, 0.0541, 0.0162);
shared float line[64 + 8];

float fetch(int x) { return x >= 0 && x < width ? src[int(gl_WorkGroupID.y) * width + x] : 0.0; }

void main() {
    int t = int(gl_LocalInvocationID.x), x = int(gl_GlobalInvocationID.x);
    line[t + 4] = fetch(x);
    if (t < 4) {
        line[t] = fetch(x - 4);
        line[t + 68] = fetch(x + 64);
    }
    barrier();
    float sum = line[t + 4] * WEIGHTS[0];
    for (int k = 1; k <= 4; k++) sum += (line[t + 4 - k] + line[t + 4 + k]) * WEIGHTS[k];
    if (x < width) dst[int(gl_WorkGroupID.y) * width + x] = sum;
}
