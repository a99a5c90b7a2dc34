/* Moves particles one step under gravity and drag, bouncing them off a floor. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict src, float *restrict dst, size_t count, float dt) {
    for (size_t i = 0; i < count; i++, src += 8, dst += 8) {
        float v[3] = {src[4], src[1] < -0.5f ? __builtin_fabsf(src[5]) * 0.8f : src[5], src[6]};
        for (int k = 0; k < 3; k++) {
            v[k] += ((k == 1 ? -9.8f : 0) - src[7] * v[k]) * dt;
            dst[k] = src[k] + v[k] * dt;
            dst[4 + k] = v[k];
        }
        dst[3] = MAX(src[3] - dt, 0);
        dst[7] = src[7];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(float, 1)); }
