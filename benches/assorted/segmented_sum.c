/* Running sums within blocks of 128 that start again wherever a bit mask marks the head of a segment. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const float *restrict src, const uint32_t *restrict heads, float *restrict dst, size_t count) {
    float sum = 0;
    for (size_t base = 0; base < count; base += 32) {
        uint32_t bits = heads[base / 32] | (base % 128 == 0);
        for (size_t i = base, end = MIN(base + 32, count); i < end; i++, bits >>= 1) dst[i] = sum = (bits & 1 ? 0 : sum) + src[i];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0)); }
