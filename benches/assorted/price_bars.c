/* Pools each run of 12 trades into a bar: first, highest, lowest and last price, and total size. */
#include "abi.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef struct { float price, size; } Trade;
typedef struct { float open, high, low, close, volume; } Bar;

static void run(const Trade *restrict trades, Bar *restrict bars, size_t count, size_t period) {
    for (size_t i = 0; i < count; i++, trades += period) {
        float high = trades[0].price, low = high, volume = 0;
        for (size_t k = 0; k < period; k++) {
            high = MAX(high, trades[k].price);
            low = MIN(low, trades[k].price);
            volume += __builtin_fabsf(trades[k].size);
        }
        bars[i] = (Bar){trades[0].price, high, low, trades[period - 1].price, volume};
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1)); }
