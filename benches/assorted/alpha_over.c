/* Lays one packed RGBA8 image over another by its alpha. */
#include "abi.h"

static void run(const uint8_t *restrict front, const uint8_t *restrict back, uint8_t *restrict dst, size_t pixels) {
    for (size_t i = 0; i < pixels; i++)
        for (int c = 0; c < 4; c++) {
            uint8_t a = front[4 * i + 3], f = c == 3 ? 255 : front[4 * i + c];
            dst[4 * i + c] = (uint16_t)(f * a + back[4 * i + c] * (255 - a) + 127) / 255;
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0)); }
