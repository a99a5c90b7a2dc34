/* The bounding box of each triangle of a mesh of 256 vertices with byte indices, as a structure of six floats. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict positions, const uint8_t *restrict indices, float *restrict boxes, size_t count, float margin) {
    for (size_t i = 0; i < count; i++) {
        const float *a = positions + 4 * indices[3 * i], *b = positions + 4 * indices[3 * i + 1], *c = positions + 4 * indices[3 * i + 2];
        for (int k = 0; k < 3; k++) {
            float low = MIN(b[k], c[k]), high = MAX(b[k], c[k]);
            boxes[6 * i + k] = MIN(a[k], low) - margin;
            boxes[6 * i + 3 + k] = MAX(a[k], high) + margin;
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(float, 1)); }
