/* Splits packed YUYV video into I420 planes. The chroma of each pair of rows is averaged. */
#include "abi.h"

static void run(const uint8_t *restrict src, uint8_t *restrict dst, size_t half_width, size_t half_height) {
    size_t area = half_width * half_height;
    for (size_t y = 0; y < half_height; y++) {
        const uint8_t *a = src + 8 * y * half_width, *b = a + 4 * half_width;
        uint8_t *luma = dst + 4 * y * half_width, *u = dst + 4 * area + y * half_width, *v = u + area;
        for (size_t x = 0; x < 4 * half_width; x++) luma[x] = a[2 * x];
        for (size_t x = 0; x < half_width; x++) {
            u[x] = (a[4 * x + 1] + b[4 * x + 1] + 1) >> 1;
            v[x] = (a[4 * x + 3] + b[4 * x + 3] + 1) >> 1;
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
