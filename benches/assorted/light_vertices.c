/* Diffuse lighting of vertices that are structures of eleven floats. */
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

static void run(const float *restrict vertices, float *restrict dst, size_t count, float lx, float ly, float lz) {
    for (size_t i = 0; i < count; i++) {
        const float *v = vertices + 11 * i;
        float x = lx - v[0], y = ly - v[1], z = lz - v[2];
        float facing = (v[3] * x + v[4] * y + v[5] * z) * inverse_root(x * x + y * y + z * z);
        for (int c = 0; c < 3; c++) dst[3 * i + c] = v[8 + c] * (0.1f + MAX(facing, 0));
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(float, 1), PUSH(float, 2), PUSH(float, 3)); }
