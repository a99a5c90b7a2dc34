/* A sparse matrix with seven entries in each row, stored by columns of entries, times a vector. */
#include "abi.h"

static void run(const float *restrict values, const uint16_t *restrict columns, const float *restrict x, float *restrict y, size_t rows, size_t entries) {
    for (size_t r = 0; r < rows; r++) y[r] = values[r] * x[columns[r] % 1024];
    for (size_t e = 1; e < entries; e++)
        for (size_t r = 0; r < rows; r++) y[r] += values[e * rows + r] * x[columns[e * rows + r] % 1024];
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
