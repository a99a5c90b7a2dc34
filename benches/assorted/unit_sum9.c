/* Scales each cell of nine orientation bins so that their magnitudes sum to about one. */
#include "abi.h"

static void run(const float *restrict src, float *restrict dst, size_t cells, float epsilon) {
    for (size_t i = 0; i < cells; i++) {
        float total = epsilon;
        for (int k = 0; k < 9; k++) total += __builtin_fabsf(src[9 * i + k]);
        float scale = 1 / total;
        for (int k = 0; k < 9; k++) dst[9 * i + k] = src[9 * i + k] * scale;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(float, 1)); }
