#version 450
// The squared distance from each 3-D point to the nearest of 24 centres.
layout(local_size_x = 64) in;
struct Point { float x, y, z; };
layout(std430, binding = 0) readonly buffer PointsBuffer { Point points[]; };
layout(std430, binding = 1) readonly buffer CentresBuffer { Point centres[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint count; };

shared vec3 cache[24];

void main() {
    uint t = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    if (t < 24) cache[t] = vec3(centres[t].x, centres[t].y, centres[t].z);
    barrier();
    if (i >= count) return;
    vec3 p = vec3(points[i].x, points[i].y, points[i].z);
    float best = 1e30;
    for (int k = 0; k < 24; k++) {
        vec3 d = p - cache[k];
        best = min(best, dot(d, d));
    }
    dst[i] = best;
}
