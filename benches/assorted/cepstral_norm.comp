#version 450
// Gives each of 39 features zero mean and unit variance over the frames of its utterance.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint utterances; uint frames; uint features; };

void main() {
    uint f = gl_GlobalInvocationID.x, base = gl_GlobalInvocationID.y * frames * features + f;
    if (f >= features) return;
    float mean = 0.0, variance = 0.0;
    for (uint t = 0; t < frames; t++) mean += src[base + t * features];
    mean /= float(frames);
    for (uint t = 0; t < frames; t++) {
        float d = src[base + t * features] - mean;
        variance += d * d;
    }
    float scale = inversesqrt(variance / float(frames) + 1e-5);
    for (uint t = 0; t < frames; t++) dst[base + t * features] = (src[base + t * features] - mean) * scale;
}
