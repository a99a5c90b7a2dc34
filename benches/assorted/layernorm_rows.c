/* Layer normalisation of each row, with a gain and a bias for each column. */
#include "abi.h"

static void run(const float *restrict src, const float *restrict gain, const float *restrict bias, float *restrict dst, size_t rows, size_t cols) {
    #pragma clang fp reassociate(on)
    for (size_t r = 0; r < rows; r++, src += cols, dst += cols) {
        float s = 0, q = 0;
        for (size_t c = 0; c < cols; c++) s += src[c], q += src[c] * src[c];
        float mean = s / cols, rstd = 1 / __builtin_sqrtf(q / cols - mean * mean + 1e-5f);
        for (size_t c = 0; c < cols; c++) dst[c] = (src[c] - mean) * rstd * gain[c] + bias[c];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), BUFFER(3), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
