/* A 2x2 minimum pool of a seven-channel byte image, all channels in one invocation. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const uint8_t *restrict src, uint8_t *restrict dst, size_t w, size_t h) {
    for (size_t y = 0; y < h; y++)
        for (size_t x = 0; x < w; x++, dst += 7) {
            const uint8_t *a = src + y * 28 * w + 14 * x, *b = a + 14 * w;
            for (int c = 0; c < 7; c++) {
                uint8_t top = MIN(a[c], a[c + 7]), bottom = MIN(b[c], b[c + 7]);
                dst[c] = MIN(top, bottom);
            }
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
