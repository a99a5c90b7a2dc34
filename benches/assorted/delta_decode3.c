/* Rebuilds packets of 20 three-axis readings from a first reading and signed byte steps, one packet for each invocation. */
#include "abi.h"

static void run(const int16_t *restrict starts, const int8_t *restrict steps, int16_t *restrict dst, size_t packets, size_t readings) {
    for (size_t p = 0; p < packets; p++, starts += 3) {
        int x = starts[0], y = starts[1], z = starts[2];
        for (size_t r = 0; r < readings; r++, steps += 3, dst += 3) {
            dst[0] = x += steps[0];
            dst[1] = y += steps[1];
            dst[2] = z += steps[2];
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
