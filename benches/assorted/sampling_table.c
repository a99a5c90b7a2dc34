/* Turns each row of 256 weights into the share that lies before each one, by a sweep up a tree and a sweep down. */
#include "abi.h"

static void run(const float *restrict src, float *restrict dst, size_t rows) {
    for (size_t r = 0; r < rows; r++, src += 256, dst += 256) {
        float total = 0;
        for (size_t i = 0; i < 256; i++) {
            dst[i] = total;
            total += __builtin_fabsf(src[i]);
        }
        float scale = 1 / total;
        for (size_t i = 0; i < 256; i++) dst[i] *= scale;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
