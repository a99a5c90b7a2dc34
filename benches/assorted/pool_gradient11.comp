#version 450
// The backward pass of a 2 x 2 max pool over 11 interleaved channels: each gradient goes to the first largest input.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) readonly buffer GradientBuffer { float gradient[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint width; uint height; uint channels; };

void main() {
    uint i = gl_GlobalInvocationID.x, y = gl_GlobalInvocationID.y;
    if (i >= width * channels) return;
    uint pitch = 2 * width * channels, corner = 2 * y * pitch + 2 * (i / channels) * channels + i % channels;
    uvec4 at = corner + uvec4(0, channels, pitch, pitch + channels);
    float best = src[at.x];
    int winner = 0;
    for (int k = 1; k < 4; k++) {
        float v = src[at[k]];
        if (v > best) {
            best = v;
            winner = k;
        }
    }
    float g = gradient[y * width * channels + i];
    for (int k = 0; k < 4; k++) dst[at[k]] = k == winner ? g : 0.0;
}
