/* Erodes a grey image by a 3 x 3 square. A workgroup loads its tile and halo together, repeating the edges. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COLUMN(x) least(a[x], b[x], c[x])

static uint8_t least(uint8_t a, uint8_t b, uint8_t c) { return MIN(MIN(a, b), c); }

static void run(const uint8_t *restrict src, uint8_t *restrict dst, int width, int height) {
    for (int y = 0; y < height; y++) {
        const uint8_t *a = src + MAX(y - 1, 0) * width, *b = src + y * width, *c = src + MIN(y + 1, height - 1) * width;
        uint8_t *out = dst + y * width;
        out[0] = least(COLUMN(0), COLUMN(1), 255);
        for (int x = 1; x < width - 1; x++) out[x] = least(COLUMN(x - 1), COLUMN(x), COLUMN(x + 1));
        out[width - 1] = least(COLUMN(width - 2), COLUMN(width - 1), 255);
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1)); }
