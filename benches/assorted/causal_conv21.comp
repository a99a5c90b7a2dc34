#version 450
// Filters each of 21 interleaved channels of halves with its own four taps and bias, looking only back in time.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float16_t src[]; };
layout(std430, binding = 1) readonly buffer TapsBuffer { vec4 taps[]; };
layout(std430, binding = 2) readonly buffer BiasBuffer { float bias[]; };
layout(std430, binding = 3) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint steps; uint channels; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= steps * channels) return;
    uint t = i / channels, c = i % channels;
    vec4 w = taps[c];
    float sum = bias[c];
    for (uint k = 0; k < 4; k++)
        if (t >= k) sum += w[k] * float(src[(t - k) * channels + c]);
    dst[i] = sum;
}
