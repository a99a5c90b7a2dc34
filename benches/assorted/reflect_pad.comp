#version 450
// Pads planes of 16-bit samples by three on each side, reflecting them at the edges.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint16_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { uint16_t dst[]; };
layout(push_constant) uniform Params { int w; int h; int planes; };

const int PAD = 3;
int mirror(int v, int size) { return v < 0 ? -v : v >= size ? 2 * size - 2 - v : v; }

void main() {
    int ow = w + 2 * PAD, oh = h + 2 * PAD;
    for (int k = 0; k < 4; k++) {
        int i = int(gl_WorkGroupID.x * 256 + gl_LocalInvocationID.x) + k * 64;
        if (i >= planes * ow * oh) break;
        int x = i % ow, y = i / ow % oh, plane = i / (ow * oh);
        dst[i] = src[(plane * h + mirror(y - PAD, h)) * w + mirror(x - PAD, w)];
    }
}
