#version 450
// A 3x3 max pool with stride 2 over planes, one plane for each z.
layout(local_size_x = 16, local_size_y = 4) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint ow; uint oh; uint planes; };

void main() {
    uvec3 p = gl_GlobalInvocationID;
    if (p.x >= ow || p.y >= oh) return;
    uint iw = 2 * ow + 1, ih = 2 * oh + 1;
    float best = -1e30;
    for (uint ky = 0; ky < 3; ky++)
        for (uint kx = 0; kx < 3; kx++) best = max(best, src[(p.z * ih + p.y * 2 + ky) * iw + p.x * 2 + kx]);
    dst[(p.z * oh + p.y) * ow + p.x] = best;
}
