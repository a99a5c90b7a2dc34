/* Gives each of 39 features zero mean and unit variance over the frames of its utterance. */
#include "abi.h"

static float inverse_root(float x) {
#ifdef __hexagon__ /* Its square root is a library call. */
    float y = __builtin_bit_cast(float, 0x5f3759df - (__builtin_bit_cast(int32_t, x) >> 1));
    for (int step = 0; step < 3; step++) y *= 1.5f - 0.5f * x * y * y;
    return y;
#else
    return 1 / __builtin_sqrtf(x);
#endif
}

static void run(const float *restrict src, float *restrict dst, size_t utterances, size_t frames, size_t features) {
    for (size_t u = 0; u < utterances; u++, src += frames * features, dst += frames * features) {
        float mean[64], scale[64];
        for (size_t f = 0; f < features; f++) mean[f] = scale[f] = 0;
        for (size_t t = 0; t < frames; t++)
            for (size_t f = 0; f < features; f++) mean[f] += src[t * features + f];
        for (size_t f = 0; f < features; f++) mean[f] /= frames;
        for (size_t t = 0; t < frames; t++)
            for (size_t f = 0; f < features; f++) scale[f] += (src[t * features + f] - mean[f]) * (src[t * features + f] - mean[f]);
        for (size_t f = 0; f < features; f++) scale[f] = inverse_root(scale[f] / frames + 1e-5f);
        for (size_t t = 0; t < frames; t++)
            for (size_t f = 0; f < features; f++) dst[t * features + f] = (src[t * features + f] - mean[f]) * scale[f];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(uint32_t, 2)); }
