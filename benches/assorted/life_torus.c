/* One step of the Game of Life on a board of bytes that wraps at its edges. A cell is alive if its low bit is set. */
#include "abi.h"

static inline uint8_t next(const uint8_t *up, const uint8_t *row, const uint8_t *down, size_t left, size_t x, size_t right) {
    uint8_t around = (up[left] & 1) + (up[x] & 1) + (up[right] & 1) + (row[left] & 1) + (row[right] & 1)
                   + (down[left] & 1) + (down[x] & 1) + (down[right] & 1);
    return (around | (row[x] & 1)) == 3;
}

static void run(const uint8_t *restrict src, uint8_t *restrict dst, size_t width, size_t height) {
    for (size_t y = 0; y < height; y++, dst += width) {
        const uint8_t *row = src + y * width, *up = src + (y ? y - 1 : height - 1) * width, *down = y + 1 < height ? row + width : src;
        dst[0] = next(up, row, down, width - 1, 0, 1);
        for (size_t x = 1; x < width - 1; x++) dst[x] = next(up, row, down, x - 1, x, x + 1);
        dst[width - 1] = next(up, row, down, width - 2, width - 1, 0);
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
