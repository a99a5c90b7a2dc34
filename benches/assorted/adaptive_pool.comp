#version 450
// Averages planes of 19 x 19 down to 7 x 7. The windows overlap and differ in size.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint planes; uint in_size; uint out_size; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= planes * out_size * out_size) return;
    uint plane = i / (out_size * out_size);
    uvec2 cell = uvec2(i % out_size, i / out_size % out_size);
    uvec2 from = cell * in_size / out_size, to = ((cell + 1) * in_size + out_size - 1) / out_size;
    float sum = 0.0;
    for (uint y = from.y; y < to.y; y++)
        for (uint x = from.x; x < to.x; x++) sum += src[(plane * in_size + y) * in_size + x];
    dst[i] = sum / float((to.x - from.x) * (to.y - from.y));
}
