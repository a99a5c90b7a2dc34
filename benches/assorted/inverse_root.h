/* The reciprocal square root that several twins use. */
#include <stdint.h>

static float inverse_root(float x) {
#ifdef __hexagon__ /* Its square root is a library call. */
    float y = __builtin_bit_cast(float, 0x5f3759df - (__builtin_bit_cast(int32_t, x) >> 1));
    for (int step = 0; step < 3; step++) y *= 1.5f - 0.5f * x * y * y;
    return y;
#else
    return 1 / __builtin_sqrtf(x);
#endif
}
