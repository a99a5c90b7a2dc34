#version 450
#extension GL_GOOGLE_include_directive : require
// The rounded mean of each channel. It uses only two of the buffers, and is given the same five as the others.
#include "layer.glsl"

void main() {
    int channel = int(gl_GlobalInvocationID.x), sum = 0;
    if (channel >= OUT_CHANNELS) return;
    for (int pixel = 0; pixel < HEIGHT * WIDTH; pixel++) sum += int(x[pixel * CHANNELS + channel]) - IN_ZERO;
    y[channel] = int8_t((sum + HEIGHT * WIDTH / 2) / (HEIGHT * WIDTH) + OUT_ZERO);
}
