// TFLite's fixed-point scaling. The twin defines LOW and HIGH first.

static inline int32_t scale(int32_t x, int32_t multiplier, int32_t shift) {
    int32_t high = (int32_t)(((int64_t)x * multiplier + (1 << 30)) >> 31);
    int32_t mask = (1 << shift) - 1, threshold = (mask >> 1) + (high < 0);
    return (high >> shift) + ((high & mask) > threshold);
}

static inline int8_t clamp(int32_t v) { return v < LOW ? LOW : v > HIGH ? HIGH : v; }
