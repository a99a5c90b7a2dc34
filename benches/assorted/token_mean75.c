/* The mean of each sentence's token vectors, 75 halves each, leaving out the tokens whose mask bit is clear. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const _Float16 *restrict src, const uint32_t *restrict masks, float *restrict dst, size_t sentences, size_t tokens, size_t features) {
    for (size_t s = 0; s < sentences; s++, dst += features) {
        uint32_t count = 0;
        for (size_t f = 0; f < features; f++) dst[f] = 0;
        for (size_t t = 0; t < tokens; t++, src += features) {
            if (!(masks[s] >> t & 1)) continue;
            for (size_t f = 0; f < features; f++) dst[f] += (float)src[f];
            count++;
        }
        float share = 1.0f / MAX(count, 1);
        for (size_t f = 0; f < features; f++) dst[f] *= share;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
