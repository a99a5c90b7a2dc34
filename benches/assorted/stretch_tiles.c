/* Maps each 16 x 16 tile of a 16-bit image onto 0..1 by its own least and greatest value, found by a tree. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const uint16_t *restrict src, float *restrict dst, size_t tiles_x, size_t tiles_y) {
    size_t width = 16 * tiles_x;
    for (size_t ty = 0; ty < tiles_y; ty++)
        for (size_t tx = 0; tx < tiles_x; tx++) {
            size_t corner = 16 * (ty * width + tx);
            uint16_t least = 65535, greatest = 0;
            for (size_t y = 0; y < 16; y++)
                for (size_t x = 0; x < 16; x++) {
                    uint16_t v = src[corner + y * width + x];
                    least = MIN(least, v);
                    greatest = MAX(greatest, v);
                }
            float scale = 1.0f / MAX(greatest - least, 1);
            for (size_t y = 0; y < 16; y++)
                for (size_t x = 0; x < 16; x++) dst[corner + y * width + x] = (src[corner + y * width + x] - least) * scale;
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
