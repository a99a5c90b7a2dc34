/* Divides each row of halves by its root mean square. The first invocation adds up the partial sums. */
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

static void run(const _Float16 *restrict src, const _Float16 *restrict weight, _Float16 *restrict dst, size_t rows, size_t cols) {
    for (size_t r = 0; r < rows; r++, src += cols, dst += cols) {
        float squares = 0;
        for (size_t c = 0; c < cols; c++) {
#pragma clang fp reassociate(on)
            squares += (float)src[c] * (float)src[c];
        }
        float scale = inverse_root(squares / cols + 1e-6f);
        for (size_t c = 0; c < cols; c++) dst[c] = (float)src[c] * scale * (float)weight[c];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
