/* The curl of a field of 2-D velocities. A workgroup shares a tile whose border invocations only load, repeating the edges. */
#include "abi.h"

typedef struct { float x, y; } Vector;

static void run(const Vector *restrict velocity, float *restrict dst, int width, int height, float scale) {
    for (int y = 0, last = width - 1; y < height; y++, dst += width) {
        const Vector *row = velocity + y * width, *up = y ? row - width : row, *down = y + 1 < height ? row + width : row;
        dst[0] = (row[1].y - row[0].y - (down[0].x - up[0].x)) * scale;
        for (int x = 1; x < last; x++) dst[x] = (row[x + 1].y - row[x - 1].y - (down[x].x - up[x].x)) * scale;
        dst[last] = (row[last].y - row[last - 1].y - (down[last].x - up[last].x)) * scale;
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1), PUSH(float, 2)); }
