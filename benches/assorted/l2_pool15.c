/* The root of the sum of squares over 3 x 3 windows, two pixels apart, in an image of 15 interleaved channels. */
#include "abi.h"

static float inverse_root(float x) {
#ifdef __hexagon__ /* Its square root is a library call. */
    float y = __builtin_bit_cast(float, 0x5f3759df - (__builtin_bit_cast(int32_t, x) >> 1));
    for (int step = 0; step < 3; step++) y *= 1.5f - 0.5f * x * y * y;
    return y;
#else
    return 1 / __builtin_sqrtf(x);
#endif
}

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
