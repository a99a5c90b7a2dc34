/* Averages each 16-bit depth with those of its eight neighbours that are near it, giving metres. The input has a border; zero means no reading. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const uint16_t *restrict src, float *restrict dst, size_t width, size_t height, int reach, float unit) {
    size_t pitch = width + 2;
    for (size_t y = 0; y < height; y++, src += pitch, dst += width)
        for (size_t x = 0; x < width; x++) {
            int centre = src[pitch + x + 1], sum = 0, count = 0;
            for (size_t dy = 0; dy < 3; dy++)
                for (size_t dx = 0; dx < 3; dx++) {
                    int depth = src[dy * pitch + x + dx], near = (depth != 0) & (__builtin_abs(depth - centre) <= reach);
                    sum += near ? depth : 0;
                    count += near;
                }
            dst[x] = unit * (centre ? sum : 0) / MAX(count, 1);
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(int32_t, 2), PUSH(float, 3)); }
