/* For stream compaction: how many earlier elements of its block of 512 pass a test. Each invocation counts eight. */
#include "abi.h"

static void run(const float *restrict src, uint16_t *restrict dst, size_t blocks, float threshold) {
    for (size_t b = 0; b < blocks; b++) {
        uint32_t count = 0;
        for (size_t i = 512 * b; i < 512 * (b + 1); i++) {
            dst[i] = count;
            count += src[i] > threshold;
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(float, 1)); }
