#version 450
// Halves a packed RGBA8 image into floats, weighting each colour by its alpha so that clear pixels do not bleed.
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { vec4 dst[]; };
layout(push_constant) uniform Params { uint width; uint height; };

vec4 weighted(uvec2 p) {
    vec4 texel = unpackUnorm4x8(src[p.y * 2 * width + p.x]);
    return vec4(texel.rgb * texel.a, texel.a);
}

void main() {
    uvec2 p = gl_GlobalInvocationID.xy;
    if (p.x >= width || p.y >= height) return;
    vec4 sum = weighted(2 * p) + weighted(2 * p + uvec2(1, 0)) + weighted(2 * p + uvec2(0, 1)) + weighted(2 * p + 1);
    dst[p.y * width + p.x] = vec4(sum.rgb / max(sum.a, 1e-4), 0.25 * sum.a);
}
