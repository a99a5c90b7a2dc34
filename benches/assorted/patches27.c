/* Gathers each 3 x 3 patch of a three-channel image into a row of 27, for a convolution as a matrix product. */
#include "abi.h"

static void run(const float *restrict src, float *restrict dst, size_t width, size_t height) {
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++)
            for (int dy = 0; dy < 3; dy++)
                for (int k = 0; k < 9; k++) *dst++ = src[((y + dy) * (width + 2) + x) * 3 + k];
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
