/* The root of the sum of squares over 3 x 3 windows, two pixels apart, in an image of 15 interleaved channels. */
#include "abi.h"
#include "inverse_root.h"

static void run(const float *restrict src, float *restrict dst, size_t width, size_t height, size_t channels) {
    size_t pitch = (2 * width + 1) * channels;
    for (size_t y = 0; y < height; y++)
        for (size_t x = 0; x < width; x++) {
            const float *window = src + 2 * y * pitch + 2 * x * channels;
            for (size_t c = 0; c < channels; c++) {
                float sum = 1e-12f;
                for (size_t ky = 0; ky < 3; ky++)
                    for (size_t kx = 0; kx < 3; kx++) {
                        float v = window[ky * pitch + kx * channels + c];
                        sum += v * v;
                    }
                dst[(y * width + x) * channels + c] = sum;
            }
        }
    for (size_t i = 0; i < width * height * channels; i++) dst[i] *= inverse_root(dst[i]);
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
