/* The seven-point Laplacian of a volume that has a one-cell border. */
#include "abi.h"

static void run(const float *restrict src, float *restrict dst, size_t nx, size_t ny, size_t nz) {
    ptrdiff_t row = nx + 2, slab = row * (ny + 2);
    for (size_t z = 0; z < nz; z++)
        for (size_t y = 0; y < ny; y++, dst += nx) {
            const float *p = src + (z + 1) * slab + (y + 1) * row + 1;
            for (size_t x = 0; x < nx; x++, p++) dst[x] = p[-1] + p[1] + p[-row] + p[row] + p[-slab] + p[slab] - 6 * p[0];
        }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
