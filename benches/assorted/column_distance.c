/* The 16-bit distance from each pixel to the nearest bright byte in its column, by one sweep down and one up. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const uint8_t *restrict src, uint16_t *restrict dst, size_t width, size_t height, uint8_t threshold) {
    for (size_t x = 0; x < width; x++) dst[x] = src[x] >= threshold ? 0 : height + 1;
    for (size_t y = 1; y < height; y++) {
        const uint16_t *above = dst + (y - 1) * width;
        for (size_t x = 0; x < width; x++) {
            uint16_t gap = above[x] + 1;
            dst[y * width + x] = src[y * width + x] >= threshold ? 0 : gap;
        }
    }
    for (size_t y = height - 1; y > 0; y--) {
        uint16_t *above = dst + (y - 1) * width;
        for (size_t x = 0; x < width; x++) {
            uint16_t gap = dst[y * width + x] + 1;
            above[x] = MIN(above[x], gap);
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
