/* Pads planes of 16-bit samples by three on each side, reflecting them at the edges. */
#include "abi.h"

static void run(const uint16_t *restrict src, uint16_t *restrict dst, int w, int h, int planes) {
    for (int p = 0; p < planes; p++)
        for (int y = -3; y < h + 3; y++, dst += w + 6) {
            const uint16_t *row = src + (p * h + (y < 0 ? -y : y >= h ? 2 * h - 2 - y : y)) * w;
            for (int k = 0; k < 3; k++) dst[k] = row[3 - k], dst[w + 3 + k] = row[w - 2 - k];
            for (int x = 0; x < w; x++) dst[3 + x] = row[x];
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1), PUSH(int32_t, 2)); }
