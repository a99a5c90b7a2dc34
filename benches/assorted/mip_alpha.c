/* Halves a packed RGBA8 image into floats, weighting each colour by its alpha so that clear pixels do not bleed. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const uint32_t *restrict src, float *restrict dst, size_t width, size_t height) {
    for (size_t y = 0; y < height; y++, src += 4 * width, dst += 4 * width)
        for (size_t x = 0; x < width; x++) {
            int r = 0, g = 0, b = 0, a = 0;
            for (size_t ky = 0; ky < 2; ky++)
                for (size_t kx = 0; kx < 2; kx++) {
                    uint32_t texel = src[2 * (ky * width + x) + kx], alpha = texel >> 24;
                    r += (texel & 255) * alpha;
                    g += (texel >> 8 & 255) * alpha;
                    b += (texel >> 16 & 255) * alpha;
                    a += alpha;
                }
            float scale = (1.0f / 255) / MAX(a, 1);
            dst[4 * x] = r * scale;
            dst[4 * x + 1] = g * scale;
            dst[4 * x + 2] = b * scale;
            dst[4 * x + 3] = a * (0.25f / 255);
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
