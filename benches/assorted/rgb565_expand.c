/* Expands RGB565 pixels to opaque RGBA8, two pixels for each invocation. */
#include "abi.h"

static void run(const uint16_t *restrict src, uint32_t *restrict dst, size_t pairs) {
    for (size_t i = 0; i < 2 * pairs; i++) {
        uint32_t r = src[i] >> 11, g = src[i] >> 5 & 63, b = src[i] & 31;
        dst[i] = (r << 3 | r >> 2) | (g << 2 | g >> 4) << 8 | (b << 3 | b >> 2) << 16 | 0xff000000u;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
