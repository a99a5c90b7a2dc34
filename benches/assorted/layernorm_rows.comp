#version 450
// Layer normalisation of each row, with a gain and a bias for each column.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) readonly buffer GainBuffer { float gain[]; };
layout(std430, binding = 2) readonly buffer BiasBuffer { float bias[]; };
layout(std430, binding = 3) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint rows; uint cols; };

shared vec2 moments[64];

void main() {
    uint t = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * cols;
    vec2 acc = vec2(0.0);
    for (uint c = t; c < cols; c += 64) {
        float v = src[base + c];
        acc += vec2(v, v * v);
    }
    moments[t] = acc;
    barrier();
    for (uint s = 32; s > 0; s >>= 1) {
        if (t < s) moments[t] += moments[t + s];
        barrier();
    }
    vec2 m = moments[0] / float(cols);
    float rstd = inversesqrt(m.y - m.x * m.x + 1e-5);
    for (uint c = t; c < cols; c += 64) dst[base + c] = (src[base + c] - m.x) * rstd * gain[c] + bias[c];
}
