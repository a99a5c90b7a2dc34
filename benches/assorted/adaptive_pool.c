/* Averages planes of 19 x 19 down to 7 x 7. The windows overlap and differ in size. */
#include "abi.h"

static void run(const float *restrict src, float *restrict dst, size_t planes, uint32_t in_size, uint32_t out_size) {
    uint32_t from[64], to[64];
    float share[64], columns[64];
    for (uint32_t o = 0, edge = 0; o < out_size; o++) { /* Stepped, as Hexagon has no integer division. */
        from[o] = edge;
        while ((edge + 1) * out_size <= (o + 1) * in_size) edge++;
        to[o] = edge + (edge * out_size < (o + 1) * in_size);
        share[o] = 1.0f / (to[o] - from[o]);
    }
    for (size_t p = 0; p < planes; p++, src += in_size * in_size)
        for (size_t oy = 0; oy < out_size; oy++, dst += out_size) {
            for (size_t x = 0; x < in_size; x++) columns[x] = 0;
            for (size_t y = from[oy]; y < to[oy]; y++)
                for (size_t x = 0; x < in_size; x++) columns[x] += src[y * in_size + x];
            for (size_t ox = 0; ox < out_size; ox++) {
                float sum = 0;
                for (size_t x = from[ox]; x < to[ox]; x++) sum += columns[x];
                dst[ox] = sum * share[oy] * share[ox];
            }
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
