/* The first pass of an integral image: running sums along each row of bytes. */
#include "abi.h"

static void run(const uint8_t *restrict src, uint32_t *restrict dst, size_t width, size_t height) {
    for (size_t y = 0; y < height; y++) {
        uint32_t sum = 0;
        for (size_t i = y * width; i < (y + 1) * width; i++) dst[i] = sum += src[i];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
