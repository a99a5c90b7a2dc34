#version 450
// Batch normalisation and ReLU6 over 23 planes of 13 x 13, with a structure of statistics for each.
layout(local_size_x = 256) in;
struct Statistics { float mean, variance, gain, bias; };
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) readonly buffer StatisticsBuffer { Statistics statistics[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint images; uint channels; uint area; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= images * channels * area) return;
    Statistics s = statistics[i / area % channels];
    dst[i] = clamp((src[i] - s.mean) / sqrt(abs(s.variance) + 0.01) * s.gain + s.bias, 0.0, 6.0);
}
