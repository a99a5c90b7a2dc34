/* Joins tensors of 29 and 17 interleaved channels of halves into one of 46. */
#include "abi.h"

static void run(const _Float16 *restrict first, const _Float16 *restrict second, _Float16 *restrict dst, size_t pixels, size_t first_channels, size_t second_channels) {
    for (size_t p = 0; p < pixels; p++) {
        for (size_t c = 0; c < first_channels; c++) *dst++ = *first++;
        for (size_t c = 0; c < second_channels; c++) *dst++ = *second++;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
