/* Six-bit weights with a scale for each sixteen, times a vector. */
#include "abi.h"

static void run(const uint8_t *restrict weights, const float *restrict scale, const float *restrict x,
                float *restrict y, size_t rows) {
#pragma clang fp reassociate(on)
    for (size_t row = 0; row < rows; row++) {
        float sum = 0;
        for (const float *values = x; values < x + 1536; values += 16, weights += 16, scale++) {
            float part = 0;
            for (size_t j = 0; j < 16; j++) part += (float)((weights[j] & 63) - 32) * values[j];
            sum += part * *scale;
        }
        y[row] = sum;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), d->group_count[0] * 2); }
