/* The least Hamming distance from each 128-bit descriptor to any in a list. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const uint32_t *restrict queries, const uint32_t *restrict known, uint32_t *restrict dst, size_t count, size_t entries) {
    for (size_t i = 0; i < count; i++) {
        uint32_t best = 128;
        for (size_t k = 0; k < entries; k++) {
            uint32_t bits = 0;
            for (int j = 0; j < 4; j++) bits += __builtin_popcount(queries[4 * i + j] ^ known[4 * k + j]);
            best = MIN(best, bits);
        }
        dst[i] = best;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
