/* Four-bit codes for sixteen levels, times a vector. */
#include "abi.h"

struct block { _Float16 scale; uint8_t codes[16]; };
static const float LEVELS[16] = {-90, -61, -42, -29, -19, -12, -6, -2, 2, 6, 12, 19, 29, 42, 61, 90};

static void run(const struct block *restrict block, const float *restrict x, float *restrict y, size_t rows) {
#pragma clang fp reassociate(on)
    for (size_t row = 0; row < rows; row++) {
        float sum = 0;
        for (const float *values = x; values < x + 1536; values += 32, block++) {
            float part = 0;
            for (size_t j = 0; j < 16; j++)
                part += LEVELS[block->codes[j] & 15] * values[2 * j] + LEVELS[block->codes[j] >> 4] * values[2 * j + 1];
            sum += part * (float)block->scale;
        }
        y[row] = sum;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), d->group_count[0]); }
