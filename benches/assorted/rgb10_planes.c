/* Splits pixels of three 10-bit fields, in rows with a pitch, into three planes of halves. */
#include "abi.h"

static void run(const uint32_t *restrict src, _Float16 *restrict dst, size_t width, size_t height, size_t pitch) {
    for (size_t y = 0; y < height; y++)
        for (int c = 0; c < 3; c++)
            for (size_t x = 0; x < width; x++)
                dst[(c * height + y) * width + x] = (int32_t)(src[y * pitch + x] >> 10 * c & 1023) * (1.0f / 1023);
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
