/* Rotates pairs of features in each attention head by a table of cosines and sines. */
#include "abi.h"

static void run(const float *restrict src, const float *restrict turn, float *restrict dst, size_t pairs, size_t heads, size_t tokens) {
    for (size_t t = 0; t < tokens; t++, turn += 2 * pairs)
        for (size_t h = 0; h < heads; h++, src += 2 * pairs, dst += 2 * pairs)
            for (size_t i = 0; i < pairs; i++) {
                dst[2 * i] = src[2 * i] * turn[2 * i] - src[2 * i + 1] * turn[2 * i + 1];
                dst[2 * i + 1] = src[2 * i] * turn[2 * i + 1] + src[2 * i + 1] * turn[2 * i];
            }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
