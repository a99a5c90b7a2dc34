/* Turns an image of three bytes a pixel through half a circle, and swaps red with blue. */
#include "abi.h"

static void run(const uint8_t *restrict src, uint8_t *restrict dst, size_t width, size_t height) {
    size_t bytes = 3 * width * height;
    for (size_t i = 0; i < bytes; i++) dst[i] = src[bytes - 1 - i];
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
