/* The mean over all positions of each of 37 interleaved channels, for each image of a batch. */
#include "abi.h"

static void run(const float *restrict src, float *restrict dst, size_t images, size_t area, size_t channels) {
    for (size_t i = 0; i < images; i++, dst += channels) {
        for (size_t c = 0; c < channels; c++) dst[c] = 0;
        for (size_t p = 0; p < area; p++, src += channels)
            for (size_t c = 0; c < channels; c++) dst[c] += src[c];
        for (size_t c = 0; c < channels; c++) dst[c] *= 1.0f / area;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
