/* Rearranges twelve planes into three of twice the width and height. */
#include "abi.h"

static void run(const float *restrict src, float *restrict dst, size_t w, size_t h, size_t channels) {
    for (size_t c = 0; c < channels; c++)
        for (size_t y = 0; y < 2 * h; y++, dst += 2 * w) {
            const float *a = src + ((c * 4 + y % 2 * 2) * h + y / 2) * w, *b = a + h * w;
            for (size_t x = 0; x < w; x++) dst[2 * x] = a[x], dst[2 * x + 1] = b[x];
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
