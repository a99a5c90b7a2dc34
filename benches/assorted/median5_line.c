/* A running median of five over 16-bit samples. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const int16_t *restrict src, int16_t *restrict dst, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int16_t a = src[i], b = src[i + 1], c = src[i + 2], d = src[i + 3], e = src[i + 4];
        int16_t p = MIN(a, b), q = MIN(c, d), r = MAX(a, b), s = MAX(c, d);
        int16_t f = MAX(p, q), g = MIN(r, s), low = MIN(f, g), high = MAX(f, g), m = MAX(e, low);
        dst[i] = MIN(m, high);
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
