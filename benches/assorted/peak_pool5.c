/* The largest magnitude in each window of four frames of five-channel audio. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const int16_t *restrict src, uint16_t *restrict dst, size_t windows) {
    for (size_t w = 0; w < windows; w++)
        for (int c = 0; c < 5; c++) {
            uint16_t peak = 0;
            for (int f = 0; f < 4; f++) peak = MAX(peak, (uint16_t)__builtin_abs(src[20 * w + 5 * f + c]));
            dst[5 * w + c] = peak;
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
