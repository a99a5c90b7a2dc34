#version 450
// Scales each cell of nine orientation bins so that their magnitudes sum to about one.
layout(local_size_x = 64) in;
struct Cell { float bins[9]; };
layout(std430, binding = 0) readonly buffer SrcBuffer { Cell src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { Cell dst[]; };
layout(push_constant) uniform Params { uint cells; float epsilon; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= cells) return;
    Cell cell = src[i];
    float total = epsilon;
    for (int k = 0; k < 9; k++) total += abs(cell.bins[k]);
    for (int k = 0; k < 9; k++) dst[i].bins[k] = cell.bins[k] / total;
}
