/* A pointwise convolution over planes of four channels. */
#include "abi.h"

static void run(const float *restrict image, const float *restrict weights, float *restrict result, size_t pixels,
                size_t planes) {
    for (size_t plane = 0; plane < 4; plane++, weights += planes * 16)
        for (size_t pixel = 0; pixel < pixels; pixel++, result += 4) {
            float sums[16] = {0};
            for (size_t from = 0; from < planes; from++)
                for (size_t at = 0; at < 16; at++)
                    sums[at] += image[(from * pixels + pixel) * 4 + at % 4] * weights[from * 16 + at];
            for (size_t channel = 0; channel < 4; channel++) {
                const float *parts = sums + channel * 4, sum = parts[0] + parts[1] + parts[2] + parts[3];
                result[channel] = sum > 0 ? sum : 0;
            }
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
