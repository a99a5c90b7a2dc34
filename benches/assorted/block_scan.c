/* Inclusive prefix sums of 16-bit counts, starting again every 128 elements. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const uint16_t *restrict counts, uint32_t *restrict sums, size_t total) {
    for (size_t at = 0; at < total; at += 128) {
        uint32_t s = 0;
        for (size_t i = at, stop = MIN(at + 128, total); i < stop; i++) sums[i] = s += counts[i];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
