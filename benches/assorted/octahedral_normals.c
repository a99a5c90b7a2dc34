/* Unfolds normals stored as two signed 16-bit coordinates on an octahedron into unit vectors of three floats. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static float inverse_root(float x) {
#ifdef __hexagon__ /* Its square root is a library call. */
    float y = __builtin_bit_cast(float, 0x5f3759df - (__builtin_bit_cast(int32_t, x) >> 1));
    for (int step = 0; step < 3; step++) y *= 1.5f - 0.5f * x * y * y;
    return y;
#else
    return 1 / __builtin_sqrtf(x);
#endif
}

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
