#version 450
// The mean over all positions of each of 37 interleaved channels, for each image of a batch.
layout(local_size_x = 16, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint images; uint area; uint channels; };

shared float partial[8][16];

void main() {
    uint c = gl_GlobalInvocationID.x, image = gl_WorkGroupID.y;
    uvec2 t = gl_LocalInvocationID.xy;
    float sum = 0.0;
    if (c < channels)
        for (uint p = t.y; p < area; p += 8) sum += src[(image * area + p) * channels + c];
    partial[t.y][t.x] = sum;
    barrier();
    if (t.y == 0 && c < channels) {
        for (uint k = 1; k < 8; k++) sum += partial[k][t.x];
        dst[image * channels + c] = sum / float(area);
    }
}
