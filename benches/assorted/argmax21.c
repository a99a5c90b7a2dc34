/* The first best of 21 interleaved int8 class scores for each pixel. */
#include "abi.h"
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static void run(const int8_t *restrict scores, uint8_t *restrict labels, size_t pixels) {
    for (size_t p = 0; p < pixels; p++) {
        int16_t best = INT16_MIN;
        for (int c = 0; c < 21; c++) {
            int16_t key = scores[p * 21 + c] * 32 + 31 - c;
            best = MAX(best, key);
        }
        labels[p] = 31 - (best & 31);
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
