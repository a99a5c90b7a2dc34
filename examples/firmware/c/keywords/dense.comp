#version 450
#extension GL_GOOGLE_include_directive : require
// A dense layer for each pixel, which is also a 1x1 convolution. The weights are output channel, channel.
#include "layer.glsl"

void main() {
    int channel = int(gl_GlobalInvocationID.x), pixel = int(gl_GlobalInvocationID.y), sum = 0;
    if (channel >= OUT_CHANNELS) return;
    for (int k = 0; k < CHANNELS; k++)
        sum += (int(x[pixel * CHANNELS + k]) - IN_ZERO) * int(weights[channel * CHANNELS + k]);
    finish(pixel, channel, sum);
}
