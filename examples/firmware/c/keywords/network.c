#include "network.h"

const struct shape shapes[SHAPES] = {
    /*                           input       output     window     zeros      shift */
    {"convolution", CONVOLUTION, 49, 10, 1,  25, 5, 64, 10, 4, 2,  3, -128,    8},
    {"depthwise",   DEPTHWISE,   25, 5, 64,  25, 5, 64, 3, 3, 1,   -128, -128, 7},
    {"pointwise",   DENSE,       25, 5, 64,  25, 5, 64, 1, 1, 1,   -128, -128, 8},
    {"pool",        POOL,        25, 5, 64,  1, 1, 64,  25, 5, 1,  -128, -128, 1},
    {"dense",       DENSE,       1, 1, 64,   1, 1, 12,  1, 1, 1,   -128, 14,   9},
};

static uint32_t noise(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1;
    return state >> 32;
}

void seed_network(struct layer layers[LAYERS], int8_t input[MOST_ELEMENTS]) {
    static const int order[LAYERS] = {0, 1, 2, 1, 2, 1, 2, 1, 2, 3, 4};
    for (int i = 0; i < LAYERS; i++) {
        layers[i].shape = &shapes[order[i]];
        for (int k = 0; k < MOST_WEIGHTS; k++) layers[i].weights[k] = (int)(noise() % 255) - 127;
        for (int k = 0; k < MOST_CHANNELS; k++) {
            layers[i].bias[k] = (int)(noise() % 8192) - 4096;
            layers[i].multipliers[k] = noise() >> 2 | 1 << 30;
        }
    }
    for (int k = 0; k < MOST_ELEMENTS; k++) input[k] = (int)(noise() % 256) - 128;
}

static int32_t weighted_sum(const struct layer *layer, const int8_t *x, int pixel, int channel) {
    const struct shape *s = layer->shape;
    int top = pixel / s->out_width * s->stride - (s->window_height - 1) / 2;
    int left = pixel % s->out_width * s->stride - (s->window_width - 1) / 2;
    int32_t sum = 0;
    for (int i = 0; i < s->window_height; i++)
        for (int j = 0; j < s->window_width; j++) {
            int row = top + i, column = left + j, tap = i * s->window_width + j;
            if (row < 0 || row >= s->height || column < 0 || column >= s->width) continue;
            const int8_t *here = x + (row * s->width + column) * s->channels;
            if (s->kind == DEPTHWISE) {
                sum += (here[channel] - s->in_zero) * layer->weights[tap * s->channels + channel];
            } else {
                const int8_t *weights = layer->weights + (channel * s->window_height * s->window_width + tap) * s->channels;
                for (int k = 0; k < s->channels; k++) sum += (here[k] - s->in_zero) * weights[k];
            }
        }
    return sum;
}

static int8_t requantise(const struct layer *layer, int channel, int32_t sum) {
    int shift = layer->shape->shift;
    int32_t scaled = ((int64_t)(sum + layer->bias[channel]) * layer->multipliers[channel] + (1 << 30)) >> 31;
    int32_t result = ((scaled + (1 << (shift - 1))) >> shift) + layer->shape->out_zero;
    return result < -128 ? -128 : result > 127 ? 127 : result;
}

static int8_t mean(const struct shape *s, const int8_t *x, int channel) {
    int pixels = s->height * s->width, sum = 0;
    for (int pixel = 0; pixel < pixels; pixel++) sum += x[pixel * s->channels + channel] - s->in_zero;
    return (sum + pixels / 2) / pixels + s->out_zero;
}

void run_in_plain_c(const struct layer *layer, const int8_t *x, int8_t *y) {
    const struct shape *s = layer->shape;
    for (int pixel = 0; pixel < s->out_height * s->out_width; pixel++)
        for (int channel = 0; channel < s->out_channels; channel++)
            *y++ = s->kind == POOL ? mean(s, x, channel) : requantise(layer, channel, weighted_sum(layer, x, pixel, channel));
}
