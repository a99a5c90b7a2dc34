/* How far each bounding sphere, part of a structure of eight words, is inside the nearest of six planes. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const float *restrict instances, const float *restrict planes, float *restrict dst, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float *s = instances + 8 * i;
        float margin = 1e30f;
        for (const float *p = planes; p < planes + 24; p += 4) {
            float distance = p[0] * s[0] + p[1] * s[1] + p[2] * s[2] + p[3];
            margin = MIN(margin, distance);
        }
        dst[i] = margin + s[3] * s[7];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0)); }
