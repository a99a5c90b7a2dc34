/* The squared distance from each 3-D point to the nearest of 24 centres. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const float *restrict points, const float *restrict centres, float *restrict dst, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float best = 1e30f;
    #pragma clang loop unroll(full)
        for (int k = 0; k < 24; k++) {
            float x = points[3 * i] - centres[3 * k], y = points[3 * i + 1] - centres[3 * k + 1];
            float z = points[3 * i + 2] - centres[3 * k + 2], d = x * x + y * y + z * z;
            best = MIN(best, d);
        }
        dst[i] = best;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0)); }
