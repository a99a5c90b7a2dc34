/* Unpacks a camera's 10-bit samples: four high bytes, then one byte with their low bits. */
#include "abi.h"

static void run(const uint8_t *restrict src, uint16_t *restrict dst, size_t quads) {
    for (size_t q = 0; q < quads; q++)
        for (int k = 0; k < 4; k++) dst[4 * q + k] = src[5 * q + k] << 2 | (src[5 * q + 4] >> 2 * k & 3);
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
