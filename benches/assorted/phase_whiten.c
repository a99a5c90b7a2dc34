/* Multiplies one spectrum by the conjugate of another and scales each bin to length one. Bins are pairs of halves. */
#include "abi.h"

static float inverse_root(float x) {
#ifdef __hexagon__ /* Its square root is a library call. */
    float y = __builtin_bit_cast(float, 0x5f3759df - (__builtin_bit_cast(int32_t, x) >> 1));
    for (int step = 0; step < 3; step++) y *= 1.5f - 0.5f * x * y * y;
    return y;
#else
    return 1 / __builtin_sqrtf(x);
#endif
}

static void run(const _Float16 *restrict first, const _Float16 *restrict second, float *restrict dst, size_t count, float epsilon) {
    for (size_t i = 0; i < count; i++) {
        float ax = first[2 * i], ay = first[2 * i + 1], bx = second[2 * i], by = second[2 * i + 1];
        float x = ax * bx + ay * by, y = ay * bx - ax * by, scale = inverse_root(x * x + y * y + epsilon);
        dst[2 * i] = x * scale;
        dst[2 * i + 1] = y * scale;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(float, 1)); }
