#version 450
// Multiplies one spectrum by the conjugate of another and scales each bin to length one. Bins are pairs of halves.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer FirstBuffer { uint first[]; };
layout(std430, binding = 1) readonly buffer SecondBuffer { uint second[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { vec2 dst[]; };
layout(push_constant) uniform Params { uint count; float epsilon; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    vec2 a = unpackHalf2x16(first[i]), b = unpackHalf2x16(second[i]);
    vec2 product = vec2(dot(a, b), a.y * b.x - a.x * b.y);
    dst[i] = product * inversesqrt(dot(product, product) + epsilon);
}
