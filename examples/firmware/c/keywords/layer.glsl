// What the layers share. Tensors are height, width, channels; an invocation gives one element.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_8bit_storage : require

layout(local_size_x = 64) in;
layout(constant_id = 0) const int HEIGHT = 1;
layout(constant_id = 1) const int WIDTH = 1;
layout(constant_id = 2) const int CHANNELS = 1;
layout(constant_id = 3) const int OUT_WIDTH = 1;
layout(constant_id = 4) const int OUT_CHANNELS = 1;
layout(constant_id = 5) const int WINDOW_HEIGHT = 1;
layout(constant_id = 6) const int WINDOW_WIDTH = 1;
layout(constant_id = 7) const int STRIDE = 1;
layout(constant_id = 8) const int IN_ZERO = 0;
layout(constant_id = 9) const int OUT_ZERO = 0;
layout(constant_id = 10) const int SHIFT = 1;

layout(binding = 0) readonly buffer X { int8_t x[]; };
layout(binding = 1) readonly buffer Weights { int8_t weights[]; };
layout(binding = 2) readonly buffer Bias { int bias[]; };
layout(binding = 3) readonly buffer Multipliers { int multipliers[]; };
layout(binding = 4) writeonly buffer Y { int8_t y[]; };

// Multiplies by a fraction of 2^31 and divides by 2^SHIFT, rounding each time, and stores the result.
void finish(int pixel, int channel, int sum) {
    int scaled = int((int64_t(sum + bias[channel]) * int64_t(multipliers[channel]) + (1l << 30)) >> 31);
    y[pixel * OUT_CHANNELS + channel] = int8_t(clamp(((scaled + (1 << SHIFT - 1)) >> SHIFT) + OUT_ZERO, -128, 127));
}
