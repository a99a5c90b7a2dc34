#version 450
// The seven-point Laplacian of a volume that has a one-cell border.
layout(local_size_x = 8, local_size_y = 4, local_size_z = 4) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint nx; uint ny; uint nz; };

shared float brick[6][6][10];

void main() {
    uvec3 g = gl_GlobalInvocationID, l = gl_LocalInvocationID + 1;
    bool inside = g.x < nx && g.y < ny && g.z < nz;
    uint row = nx + 2, slab = row * (ny + 2);
    uvec3 q = min(g, uvec3(nx, ny, nz)) + 1;
    uint i = q.z * slab + q.y * row + q.x;
    brick[l.z][l.y][l.x] = src[i];
    if (inside) {
        if (l.x == 1) brick[l.z][l.y][0] = src[i - 1];
        if (l.x == 8) brick[l.z][l.y][9] = src[i + 1];
        if (l.y == 1) brick[l.z][0][l.x] = src[i - row];
        if (l.y == 4) brick[l.z][5][l.x] = src[i + row];
        if (l.z == 1) brick[0][l.y][l.x] = src[i - slab];
        if (l.z == 4) brick[5][l.y][l.x] = src[i + slab];
    }
    barrier();
    if (inside)
        dst[(g.z * ny + g.y) * nx + g.x] = brick[l.z][l.y][l.x - 1] + brick[l.z][l.y][l.x + 1]
            + brick[l.z][l.y - 1][l.x] + brick[l.z][l.y + 1][l.x]
            + brick[l.z - 1][l.y][l.x] + brick[l.z + 1][l.y][l.x] - 6.0 * brick[l.z][l.y][l.x];
}
