/* Divides each row of halves by its root mean square. The first invocation adds up the partial sums. */
#include "abi.h"
#include "inverse_root.h"

static void run(const _Float16 *restrict src, const _Float16 *restrict weight, _Float16 *restrict dst, size_t rows, size_t cols) {
    for (size_t r = 0; r < rows; r++, src += cols, dst += cols) {
        float squares = 0;
        for (size_t c = 0; c < cols; c++) {
#pragma clang fp reassociate(on)
            squares += (float)src[c] * (float)src[c];
        }
        float scale = inverse_root(squares / cols + 1e-6f);
        for (size_t c = 0; c < cols; c++) dst[c] = (float)src[c] * scale * (float)weight[c];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
