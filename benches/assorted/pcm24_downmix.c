/* Mixes packed 24-bit stereo down to one channel of floats, reading the bytes out of words. */
#include "abi.h"

static int32_t sample_at(const uint8_t *p) { return p[0] | p[1] << 8 | (int8_t)p[2] * 65536; }

static void run(const uint32_t *restrict words, float *restrict dst, size_t frames, float gain) {
    const uint8_t *bytes = (const uint8_t *)words;
    for (size_t i = 0; i < frames; i++) dst[i] = (sample_at(bytes + 6 * i) + sample_at(bytes + 6 * i + 3)) * (gain / 8388608);
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(float, 1)); }
