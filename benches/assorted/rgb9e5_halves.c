/* Expands pixels of three 9-bit mantissas and one shared exponent into three halves. */
#include "abi.h"

static void run(const uint32_t *restrict src, _Float16 *restrict dst, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t word = src[i];
        float scale = __builtin_bit_cast(float, ((word >> 27) + 127 - 24) << 23);
        dst[3 * i] = (int)(word & 511) * scale;
        dst[3 * i + 1] = (int)(word >> 9 & 511) * scale;
        dst[3 * i + 2] = (int)(word >> 18 & 511) * scale;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
