/* A 3 x 3 average pool of stride 2 over 13 interleaved channels. Padding is left out of the count. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict src, float *restrict dst, int width, int height, int channels) {
    int out_w = (width + 1) / 2, out_h = (height + 1) / 2;
    for (int y = 0; y < out_h; y++)
        for (int x = 0; x < out_w; x++) {
            float *out = dst + (y * out_w + x) * channels;
            int top = MAX(2 * y - 1, 0), bottom = MIN(2 * y + 2, height), left = MAX(2 * x - 1, 0), right = MIN(2 * x + 2, width);
            float share = 1.0f / ((bottom - top) * (right - left));
            if (bottom - top == 3 && right - left == 3) {
                const float *a = src + (top * width + left) * channels, *b = a + width * channels, *e = b + width * channels;
                for (int c = 0, c1 = channels, c2 = 2 * channels; c < channels; c++, c1++, c2++)
                    out[c] = (a[c] + a[c1] + a[c2] + b[c] + b[c1] + b[c2] + e[c] + e[c1] + e[c2]) * share;
                continue;
            }
            for (int c = 0; c < channels; c++) out[c] = 0;
            for (int sy = top; sy < bottom; sy++)
                for (int sx = left; sx < right; sx++)
                    for (int c = 0; c < channels; c++) out[c] += src[(sy * width + sx) * channels + c] * share;
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1), PUSH(int32_t, 2)); }
