/* Gives each of 39 features zero mean and unit variance over the frames of its utterance. */
#include "abi.h"
#include "inverse_root.h"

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
