/* Enlarges a plane by any ratio, with bilinear weights. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict src, float *restrict dst, int src_w, int width, int height, float ratio) {
    for (int y = 0; y < height; y++) {
        float ay = MAX((y + 0.5f) * ratio - 0.5f, 0), fy = ay - (int)ay;
        const float *top = src + (int)ay * src_w, *bottom = top + src_w;
        for (int x = 0; x < width; x++) {
            float ax = MAX((x + 0.5f) * ratio - 0.5f, 0);
            int left = ax, right = MIN(left + 1, src_w - 1);
            float fx = ax - left, a = top[left] + (top[right] - top[left]) * fx, b = bottom[left] + (bottom[right] - bottom[left]) * fx;
            dst[y * width + x] = a + (b - a) * fy;
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1), PUSH(int32_t, 2), PUSH(float, 3)); }
