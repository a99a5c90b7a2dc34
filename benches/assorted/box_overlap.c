/* The intersection over union of every pair of boxes from two lists. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const float *restrict anchors, const float *restrict truths, float *restrict dst, size_t cols, size_t rows) {
    for (size_t r = 0; r < rows; r++) {
        const float *b = truths + 4 * r;
        float bx = __builtin_fabsf(b[2]), by = __builtin_fabsf(b[3]);
        for (size_t c = 0; c < cols; c++) {
            const float *a = anchors + 4 * c;
            float ax = __builtin_fabsf(a[2]), ay = __builtin_fabsf(a[3]);
            float w = MIN(a[0] + ax, b[0] + bx) - MAX(a[0] - ax, b[0] - bx);
            float h = MIN(a[1] + ay, b[1] + by) - MAX(a[1] - ay, b[1] - by), both = MAX(w, 0) * MAX(h, 0);
            dst[r * cols + c] = both / (4 * (ax * ay + bx * by) - both + 0.01f);
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
