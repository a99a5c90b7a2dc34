/* Batch normalisation and ReLU6 over 23 planes of 13 x 13, with a structure of statistics for each. */
#include "abi.h"
#include "inverse_root.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict src, const float *restrict statistics, float *restrict dst, size_t images, size_t channels, size_t area) {
    for (size_t image = 0; image < images; image++)
        for (size_t c = 0; c < channels; c++, src += area, dst += area) {
            const float *s = statistics + 4 * c;
            float scale = s[2] * inverse_root(__builtin_fabsf(s[1]) + 0.01f);
            for (size_t i = 0; i < area; i++) {
                float v = (src[i] - s[0]) * scale + s[3];
                v = MAX(v, 0);
                dst[i] = MIN(v, 6);
            }
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
