/* Unfolds normals stored as two signed 16-bit coordinates on an octahedron into unit vectors of three floats. */
#include "abi.h"
#include "inverse_root.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const int16_t *restrict src, float *restrict dst, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float x = MAX(src[2 * i], -32767) * (1.0f / 32767), y = MAX(src[2 * i + 1], -32767) * (1.0f / 32767);
        float z = 1 - __builtin_fabsf(x) - __builtin_fabsf(y), fold = MAX(-z, 0);
        x += x >= 0 ? -fold : fold;
        y += y >= 0 ? -fold : fold;
        float scale = inverse_root(x * x + y * y + z * z);
        dst[3 * i] = x * scale;
        dst[3 * i + 1] = y * scale;
        dst[3 * i + 2] = z * scale;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
