#version 450
// Lays one packed RGBA8 image over another by its alpha.
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer FrontBuffer { uint front[]; };
layout(std430, binding = 1) readonly buffer BackBuffer { uint back[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { uint dst[]; };
layout(push_constant) uniform Params { uint pixels; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= pixels) return;
    vec4 f = unpackUnorm4x8(front[i]), b = unpackUnorm4x8(back[i]);
    dst[i] = packUnorm4x8(mix(b, vec4(f.rgb, 1.0), f.a));
}
