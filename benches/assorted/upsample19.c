/* Doubles the width and height of a 19-channel NHWC image by linear interpolation. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const float *restrict src, float *restrict dst, size_t w, size_t h) {
    for (size_t y = 0; y < 2 * h; y++) {
        const float *a = src + y / 2 * w * 19, *b = src + MIN((y + 1) / 2, h - 1) * w * 19;
        for (size_t x = 0; x < 2 * w; x++, dst += 19) {
            size_t l = x / 2 * 19, r = MIN((x + 1) / 2, w - 1) * 19;
            for (size_t c = 0; c < 19; c++) dst[c] = 0.25f * (a[l + c] + a[r + c] + b[l + c] + b[r + c]);
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
