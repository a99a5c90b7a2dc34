// A dense layer on each of PIXELS rows.

#include "requantise.h"

static void run(const int8_t *restrict x, const int8_t *restrict w, const int32_t *restrict bias,
                const int32_t *restrict multipliers, const int32_t *restrict shifts, int8_t *restrict y, int batches) {
    for (int row = 0; row < batches * PIXELS; row++)
        for (int c = 0; c < CO; c++) {
            int32_t sum = 0;
            for (int k = 0; k < CI; k++) sum += (x[row * CI + k] + IN_OFFSET) * w[c * CI + k];
            y[row * CO + c] = requantise(sum, bias[c], multipliers[c], shifts[c]);
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), BUFFER(4), BUFFER(5), d->group_count[2]); }
