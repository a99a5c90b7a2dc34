// From a sum to a byte. The twin also defines SHIFT and OUT_OFFSET first.

#include "scale.h"

static inline int8_t requantise(int32_t sum, int32_t bias, int32_t multiplier, int32_t shift) {
    return clamp(scale(sum + (bias >> 18), (multiplier & 0x3fffffff) | 0x40000000, SHIFT + (shift & 1)) + OUT_OFFSET);
}
