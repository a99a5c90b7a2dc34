/* A Gaussian of nine taps along rows. The first invocations also load the apron, which is zero outside the image. */
#include "abi.h"

static const float WEIGHTS[5] = {0.2270f, 0.1946f, 0.1216f, 0.0541f, 0.0162f};

static float at_edge(const float *row, int x, int width) {
    float sum = row[x] * WEIGHTS[0];
    for (int k = 1; k <= 4; k++) sum += ((x >= k ? row[x - k] : 0) + (x + k < width ? row[x + k] : 0)) * WEIGHTS[k];
    return sum;
}

static void run(const float *restrict src, float *restrict dst, int width, int height) {
    for (int y = 0; y < height; y++, src += width, dst += width) {
        for (int x = 0; x < 4; x++) dst[x] = at_edge(src, x, width);
        for (int x = 4; x < width - 4; x++) {
            float sum = src[x] * WEIGHTS[0];
            for (int k = 1; k <= 4; k++) sum += (src[x - k] + src[x + k]) * WEIGHTS[k];
            dst[x] = sum;
        }
        for (int x = width - 4; x < width; x++) dst[x] = at_edge(src, x, width);
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1)); }
