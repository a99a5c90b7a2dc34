/* The backward pass of a 2 x 2 max pool over 11 interleaved channels: each gradient goes to the first largest input. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict src, const float *restrict gradient, float *restrict dst, size_t width, size_t height, size_t channels) {
    size_t pitch = 2 * width * channels;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++, gradient += channels) {
            const float *s = src + 2 * (y * pitch + x * channels);
            float *o = dst + 2 * (y * pitch + x * channels);
            for (size_t c = 0; c < channels; c++) {
                float a = s[c], b = s[channels + c], e = s[pitch + c], f = s[pitch + channels + c];
                int below = MAX(e, f) > MAX(a, b);
                float upper = below ? 0 : gradient[c], lower = below ? gradient[c] : 0;
                o[c] = b > a ? 0 : upper;
                o[channels + c] = b > a ? upper : 0;
                o[pitch + c] = f > e ? 0 : lower;
                o[pitch + channels + c] = f > e ? lower : 0;
            }
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
