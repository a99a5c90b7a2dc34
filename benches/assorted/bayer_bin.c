/* Turns each 2 x 2 cell of an RGGB mosaic into one RGB pixel, less the black level. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static uint16_t less(uint16_t sample, uint16_t black) { return MAX(sample, black) - black; }

static void run(const uint16_t *restrict raw, uint16_t *restrict rgb, size_t width, size_t height, size_t black) {
    for (size_t y = 0; y < height; y++) {
        const uint16_t *top = raw + 4 * y * width, *bottom = top + 2 * width;
        uint16_t *out = rgb + 3 * y * width;
        for (size_t x = 0; x < width; x++) {
            out[3 * x] = less(top[2 * x], black);
            out[3 * x + 1] = (less(top[2 * x + 1], black) + less(bottom[2 * x], black) + 1) / 2;
            out[3 * x + 2] = less(bottom[2 * x + 1], black);
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
