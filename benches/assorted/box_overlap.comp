#version 450
// The intersection over union of every pair of boxes from two lists.
layout(local_size_x = 16, local_size_y = 8) in;
struct Box { vec2 centre; vec2 radius; };
layout(std430, binding = 0) readonly buffer AnchorsBuffer { Box anchors[]; };
layout(std430, binding = 1) readonly buffer TruthsBuffer { Box truths[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint cols; uint rows; };

void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    if (id.x >= cols || id.y >= rows) return;
    Box a = anchors[id.x], b = truths[id.y];
    vec2 ra = abs(a.radius), rb = abs(b.radius);
    vec2 size = max(min(a.centre + ra, b.centre + rb) - max(a.centre - ra, b.centre - rb), 0.0);
    float both = size.x * size.y;
    dst[id.y * cols + id.x] = both / (4.0 * (ra.x * ra.y + rb.x * rb.y) - both + 0.01);
}
