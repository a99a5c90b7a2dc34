/* Moves each vertex by a weighted pair of matrices chosen from sixteen bones. */
#include "abi.h"

static void run(const float *restrict verts, const uint16_t *restrict joints, const float *restrict bones, float *restrict dst, size_t count) {
    for (size_t i = 0; i < count; i++, verts += 4, dst += 4) {
        const float *a = bones + 16 * (joints[i] & 15), *b = bones + 16 * (joints[i] >> 8 & 15);
        float t = __builtin_fabsf(verts[3]);
        for (int r = 0; r < 4; r++) {
            float p = a[r] * verts[0] + a[4 + r] * verts[1] + a[8 + r] * verts[2] + a[12 + r];
            float q = b[r] * verts[0] + b[4 + r] * verts[1] + b[8 + r] * verts[2] + b[12 + r];
            dst[r] = p + (q - p) * t;
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), PUSH(uint32_t, 0)); }
