/* Turns three-byte RGB into float planes with a fixed mean and deviation for each channel. */
#include "abi.h"

static void run(const uint8_t *restrict src, float *restrict dst, size_t w, size_t h) {
    size_t size = w * h;
    #pragma clang loop vectorize(assume_safety)
    for (size_t i = 0; i < size; i++) {
        dst[i] = src[3 * i] * (1 / 255.0f / 0.229f) - 0.485f / 0.229f;
        dst[size + i] = src[3 * i + 1] * (1 / 255.0f / 0.224f) - 0.456f / 0.224f;
        dst[2 * size + i] = src[3 * i + 2] * (1 / 255.0f / 0.225f) - 0.406f / 0.225f;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
