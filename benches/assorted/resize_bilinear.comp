#version 450
// Enlarges a plane by any ratio, with bilinear weights.
layout(local_size_x = 16, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { int src_w; int width; int height; float ratio; };

void main() {
    ivec2 id = ivec2(gl_GlobalInvocationID.xy);
    if (id.x >= width || id.y >= height) return;
    vec2 at = max((vec2(id) + 0.5) * ratio - 0.5, 0.0), f = fract(at);
    ivec2 p = ivec2(at);
    int right = min(p.x + 1, src_w - 1), top = p.y * src_w, bottom = top + src_w;
    dst[id.y * width + id.x] = mix(mix(src[top + p.x], src[top + right], f.x), mix(src[bottom + p.x], src[bottom + right], f.x), f.y);
}
