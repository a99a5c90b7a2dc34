/* Group normalisation: a workgroup takes the statistics of three planes, then scales each plane. */
#include "abi.h"
#include "inverse_root.h"

static void run(const float *restrict src, const float *restrict gain, const float *restrict bias, float *restrict dst, size_t groups, size_t planes, size_t area) {
    size_t size = planes * area;
    for (size_t g = 0; g < groups; g++) {
        float sum = 0, squares = 0;
        for (size_t i = g * size; i < (g + 1) * size; i++) {
#pragma clang fp reassociate(on)
            sum += src[i];
            squares += src[i] * src[i];
        }
        float mean = sum / size, scale = inverse_root(squares / size - mean * mean + 1e-5f);
        for (size_t c = g * planes; c < (g + 1) * planes; c++)
            for (size_t i = c * area; i < (c + 1) * area; i++) dst[i] = (src[i] - mean) * (scale * gain[c]) + bias[c];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
