/* Expands each sprite, a structure of six floats, into four turned corners with texture coordinates. */
#include "abi.h"

static void run(const float *restrict sprites, float *restrict vertices, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float *s = sprites + 6 * i;
        for (int k = 0; k < 4; k++) {
            float *o = vertices + 16 * i + 4 * k, u = k & 1, v = k >> 1, x = (u - 0.5f) * s[2], y = (v - 0.5f) * s[3];
            o[0] = s[0] + s[4] * x - s[5] * y;
            o[1] = s[1] + s[5] * x + s[4] * y;
            o[2] = u;
            o[3] = v;
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
