#version 450
#extension GL_GOOGLE_include_directive : require
// A padded convolution of each channel by itself. The weights are row, column, channel.
#include "layer.glsl"

void main() {
    int channel = int(gl_GlobalInvocationID.x), pixel = int(gl_GlobalInvocationID.y), sum = 0;
    if (channel >= OUT_CHANNELS) return;
    int top = pixel / OUT_WIDTH * STRIDE - (WINDOW_HEIGHT - 1) / 2;
    int left = pixel % OUT_WIDTH * STRIDE - (WINDOW_WIDTH - 1) / 2;
    for (int i = 0; i < WINDOW_HEIGHT; i++)
        for (int j = 0; j < WINDOW_WIDTH; j++) {
            int row = top + i, column = left + j;
            if (row < 0 || row >= HEIGHT || column < 0 || column >= WIDTH) continue;
            sum += (int(x[(row * WIDTH + column) * CHANNELS + channel]) - IN_ZERO) *
                   int(weights[(i * WINDOW_WIDTH + j) * CHANNELS + channel]);
        }
    finish(pixel, channel, sum);
}
