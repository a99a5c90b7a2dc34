/* A product of halves, summed in floats. */
#include "abi.h"

static void run(const _Float16 *restrict a, const _Float16 *restrict b, _Float16 *restrict c, size_t rows, size_t depth) {
    for (size_t row = 0; row < rows; row++, a += depth, c += 64) {
        float sums[64];
        for (size_t column = 0; column < 64; column++) sums[column] = (float)a[0] * (float)b[column];
        for (size_t k = 1; k < depth; k++)
            for (size_t column = 0; column < 64; column++) sums[column] += (float)a[k] * (float)b[k * 64 + column];
        for (size_t column = 0; column < 64; column++) c[column] = (_Float16)sums[column];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), d->group_count[1] * 8, PUSH(uint32_t, 0)); }
