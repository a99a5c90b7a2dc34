/* Rounds floats to bfloat16, ties to even, and packs them two to a word. The grid strides over the data. */
#include "abi.h"

static void run(const float *restrict src, uint32_t *restrict dst, size_t pairs) {
    uint16_t *out = (uint16_t *)dst;
    for (size_t i = 0; i < 2 * pairs; i++) {
        uint32_t bits;
        __builtin_memcpy(&bits, src + i, 4);
        out[i] = (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
