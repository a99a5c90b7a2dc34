/* Divides each value by one plus the scaled energy of the five nearest of 13 planes. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict src, float *restrict dst, int area, int channels, float alpha) {
    for (int c = 0; c < channels; c++, dst += area) {
        for (int p = 0; p < area; p++) dst[p] = 0;
        for (int k = MAX(c - 2, 0); k <= MIN(c + 2, channels - 1); k++)
            for (int p = 0; p < area; p++) dst[p] += src[k * area + p] * src[k * area + p];
        for (int p = 0; p < area; p++) dst[p] = src[c * area + p] / (1 + alpha * dst[p]);
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1), PUSH(float, 2)); }
