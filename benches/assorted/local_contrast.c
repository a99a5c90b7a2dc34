/* Standardises each byte pixel by the mean and variance of the 5 x 5 around it, from a shared tile that repeats the edges. */
#include "abi.h"
#include "inverse_root.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void run(const uint8_t *restrict src, float *restrict dst, int width, int height, float epsilon) {
    int32_t sums[1024 + 4], squares[1024 + 4]; /* Down each column, with two repeats at each end. */
    for (int y = 0; y < height; y++, dst += width) {
        const uint8_t *rows[5];
        for (int k = 0; k < 5; k++) rows[k] = src + MIN(MAX(y + k - 2, 0), height - 1) * width;
        for (int x = 0; x < width; x++) {
            int s = 0, q = 0;
            for (int k = 0; k < 5; k++) s += rows[k][x], q += rows[k][x] * rows[k][x];
            sums[x + 2] = s;
            squares[x + 2] = q;
        }
        for (int k = 0; k < 2; k++) {
            sums[k] = sums[2], sums[width + 2 + k] = sums[width + 1];
            squares[k] = squares[2], squares[width + 2 + k] = squares[width + 1];
        }
        for (int x = 0; x < width; x++) {
            int s = 0, q = 0;
            for (int k = 0; k < 5; k++) s += sums[x + k], q += squares[x + k];
            float mean = s * (1.0f / 25), variance = q * (1.0f / 25) - mean * mean;
            dst[x] = (rows[2][x] - mean) * inverse_root(MAX(variance, 0) + epsilon);
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(int32_t, 0), PUSH(int32_t, 1), PUSH(float, 2)); }
