/* Multiplies one spectrum by the conjugate of another and scales each bin to length one. Bins are pairs of halves. */
#include "abi.h"
#include "inverse_root.h"

static void run(const _Float16 *restrict first, const _Float16 *restrict second, float *restrict dst, size_t count, float epsilon) {
    for (size_t i = 0; i < count; i++) {
        float ax = first[2 * i], ay = first[2 * i + 1], bx = second[2 * i], by = second[2 * i + 1];
        float x = ax * bx + ay * by, y = ay * bx - ax * by, scale = inverse_root(x * x + y * y + epsilon);
        dst[2 * i] = x * scale;
        dst[2 * i + 1] = y * scale;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(float, 1)); }
