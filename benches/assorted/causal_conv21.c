/* Filters each of 21 interleaved channels of halves with its own four taps and bias, looking only back in time. */
#include "abi.h"

static void run(const _Float16 *restrict src, const float *restrict taps, const float *restrict bias, float *restrict dst, size_t steps, size_t channels) {
    float w[4][64];
    for (size_t c = 0; c < channels; c++)
        for (size_t k = 0; k < 4; k++) w[k][c] = taps[4 * c + k];
    for (size_t t = 0; t < steps && t < 3; t++)
        for (size_t c = 0; c < channels; c++) {
            float sum = bias[c];
            for (size_t k = 0; k <= t; k++) sum += w[k][c] * (float)src[(t - k) * channels + c];
            dst[t * channels + c] = sum;
        }
    for (size_t t = 3; t < steps; t++)
        for (size_t c = 0; c < channels; c++) {
            float sum = bias[c];
            for (size_t k = 0; k < 4; k++) sum += w[k][c] * (float)src[(t - k) * channels + c];
            dst[t * channels + c] = sum;
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
