/* Discounted sums of rewards, scanned backwards in time and cut where an episode ends. */
#include "abi.h"

static void run(const float *restrict reward, const uint8_t *restrict flags, float *restrict dst, size_t agents, int steps, float gamma) {
    for (size_t i = (steps - 1) * agents; i < steps * agents; i++) dst[i] = reward[i];
    for (int t = steps - 2; t >= 0; t--) {
        float *restrict now = dst + t * agents;
        const float *next = now + agents;
        for (size_t a = 0; a < agents; a++) now[a] = reward[t * agents + a] + (flags[t * agents + a] & 7 ? gamma : 0) * next[a];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), BUFFER(2), PUSH(uint32_t, 0), PUSH(int32_t, 1), PUSH(float, 2)); }
