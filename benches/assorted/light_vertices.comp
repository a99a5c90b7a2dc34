#version 450
// Diffuse lighting of vertices that are structures of eleven floats.
layout(local_size_x = 64) in;
struct Vertex { float x, y, z, nx, ny, nz, u, v, r, g, b; };
layout(std430, binding = 0) readonly buffer VerticesBuffer { Vertex vertices[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint count; float lx; float ly; float lz; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    Vertex v = vertices[i];
    vec3 to_light = normalize(vec3(lx, ly, lz) - vec3(v.x, v.y, v.z));
    vec3 lit = vec3(v.r, v.g, v.b) * (0.1 + max(dot(vec3(v.nx, v.ny, v.nz), to_light), 0.0));
    dst[3 * i] = lit.r;
    dst[3 * i + 1] = lit.g;
    dst[3 * i + 2] = lit.b;
}
