/* Diffuse lighting of vertices that are structures of eleven floats. */
#include "abi.h"
#include "inverse_root.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict vertices, float *restrict dst, size_t count, float lx, float ly, float lz) {
    for (size_t i = 0; i < count; i++) {
        const float *v = vertices + 11 * i;
        float x = lx - v[0], y = ly - v[1], z = lz - v[2];
        float facing = (v[3] * x + v[4] * y + v[5] * z) * inverse_root(x * x + y * y + z * z);
        for (int c = 0; c < 3; c++) dst[3 * i + c] = v[8 + c] * (0.1f + MAX(facing, 0));
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(float, 1), PUSH(float, 2), PUSH(float, 3)); }
