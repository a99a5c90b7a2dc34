/* A 3x3 max pool with stride 2 over planes, one plane for each z. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict src, float *restrict dst, size_t ow, size_t oh, size_t planes) {
    size_t iw = 2 * ow + 1, ih = 2 * oh + 1;
    for (size_t z = 0; z < planes; z++)
        for (size_t y = 0; y < oh; y++)
            for (size_t x = 0; x < ow; x++) {
                const float *p = src + (z * ih + 2 * y) * iw + 2 * x;
                float best = p[0];
                for (size_t j = 0; j < 3; j++)
                    for (size_t i = 0; i < 3; i++) best = MAX(best, p[j * iw + i]);
                dst[(z * oh + y) * ow + x] = best;
            }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
