#version 450
// Doubles the width and height of a 19-channel NHWC image by linear interpolation.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint w; uint h; };

const uint C = 19;

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= 4 * w * h * C) return;
    uint c = i % C, x = i / C % (2 * w), y = i / C / (2 * w);
    uint x0 = x / 2, y0 = y / 2, x1 = min(x0 + 1, w - 1), y1 = min(y0 + 1, h - 1);
    vec2 f = fract(vec2(x, y) * 0.5);
    float top = mix(src[(y0 * w + x0) * C + c], src[(y0 * w + x1) * C + c], f.x);
    float bottom = mix(src[(y1 * w + x0) * C + c], src[(y1 * w + x1) * C + c], f.x);
    dst[i] = mix(top, bottom, f.y);
}
