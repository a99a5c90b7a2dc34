/* The Sobel edge strength of a byte image that has a one-pixel border. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const uint8_t *restrict src, uint8_t *restrict dst, size_t w, size_t h) {
    for (size_t y = 0; y < h; y++) {
        const uint8_t *a = src + y * (w + 2), *b = a + w + 2, *c = b + w + 2;
        for (size_t x = 0; x < w; x++) {
            int16_t gx = a[x + 2] - a[x] + 2 * (b[x + 2] - b[x]) + c[x + 2] - c[x];
            int16_t gy = c[x] - a[x] + 2 * (c[x + 1] - a[x + 1]) + c[x + 2] - a[x + 2];
            uint16_t m = __builtin_abs(gx) + __builtin_abs(gy);
            dst[y * w + x] = MIN(m >> 2, 255);
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
