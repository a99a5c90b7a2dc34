/* Packs a mask of the bytes above a threshold, eight to a byte with the first in the top bit. */
#include "abi.h"

static void run(const uint8_t *restrict src, uint8_t *restrict dst, size_t bytes, size_t threshold) {
    for (size_t i = 0; i < bytes; i++) {
        uint8_t bits = 0;
        for (int k = 0; k < 8; k++) bits |= src[8 * i + k] > (uint8_t)threshold ? 0x80 >> k : 0;
        dst[i] = bits;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
