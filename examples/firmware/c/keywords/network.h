/* A keyword spotter of the DS-CNN kind, with seeded int8 weights, and the plain C that defines its results. */
#ifndef NETWORK_H
#define NETWORK_H

#include <stddef.h>
#include <stdint.h>

enum kind { CONVOLUTION, DEPTHWISE, DENSE, POOL };

/* All that a kernel is compiled for. The shaders have a constant for most fields. */
struct shape {
    const char *name;
    enum kind kind;
    int height, width, channels;
    int out_height, out_width, out_channels;
    int window_height, window_width, stride;
    /* The numbers that stand for zero. An output's of -128 also rectifies. */
    int in_zero, out_zero;
    int shift;
};

enum { SHAPES = 5, LAYERS = 11, MOST_CHANNELS = 64, MOST_WEIGHTS = 64 * 64, MOST_ELEMENTS = 25 * 5 * 64 };

struct layer {
    const struct shape *shape;
    int8_t weights[MOST_WEIGHTS];
    int32_t bias[MOST_CHANNELS], multipliers[MOST_CHANNELS];
};

extern const struct shape shapes[SHAPES];

/* Fills in the layers, and an input of 49 frames with 10 features each. */
void seed_network(struct layer layers[LAYERS], int8_t input[MOST_ELEMENTS]);
void run_in_plain_c(const struct layer *layer, const int8_t *x, int8_t *y);

static inline size_t output_bytes(const struct shape *s) { return s->out_height * s->out_width * s->out_channels; }

#endif
