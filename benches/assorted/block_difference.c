/* The sum of absolute differences of two frames over each 8 x 8 block. A workgroup adds it up with an atomic. */
#include "abi.h"

static void run(const uint8_t *restrict now, const uint8_t *restrict before, uint32_t *restrict dst, size_t blocks_x, size_t blocks_y) {
    for (size_t by = 0; by < blocks_y; by++)
        for (size_t bx = 0; bx < blocks_x; bx++) {
            uint32_t total = 0;
            for (size_t y = 8 * by; y < 8 * by + 8; y++)
                for (int x = 0; x < 8; x++) total += __builtin_abs(now[(y * blocks_x + bx) * 8 + x] - before[(y * blocks_x + bx) * 8 + x]);
            dst[by * blocks_x + bx] = total;
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
