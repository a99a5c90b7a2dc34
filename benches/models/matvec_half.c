/* Halves times a vector. */
#include "abi.h"

static void run(const _Float16 *restrict weights, const float *restrict x, float *restrict y, size_t rows) {
#pragma clang fp reassociate(on)
    for (size_t row = 0; row < rows; row++, weights += 1536) {
        float sum = 0;
        for (size_t k = 0; k < 1536; k++) sum += (float)weights[k] * x[k];
        y[row] = sum;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), d->group_count[0]); }
