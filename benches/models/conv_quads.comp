#version 450
// A pointwise convolution of 32 channels into 16, which lie in planes of four. An invocation has two pixels.
layout(local_size_x = 8, local_size_y = 4) in;
layout(binding = 0) readonly buffer Image { vec4 image[]; };
layout(binding = 1) readonly buffer Weights { vec4 weights[]; };
layout(binding = 2) writeonly buffer Result { vec4 result[]; };
layout(push_constant) uniform P { uint pixels, planes; };

void main() {
    uint pixel = gl_GlobalInvocationID.x * 2, plane = gl_GlobalInvocationID.y;
    if (pixel >= pixels) return;
    vec4 left = vec4(0), right = vec4(0);
    for (uint from = 0; from < planes; from++) {
        uint at = (plane * planes + from) * 4;
        mat4 block = mat4(weights[at], weights[at + 1], weights[at + 2], weights[at + 3]);
        left += image[from * pixels + pixel] * block;
        right += image[from * pixels + pixel + 1] * block;
    }
    result[plane * pixels + pixel] = max(left, 0);
    result[plane * pixels + pixel + 1] = max(right, 0);
}
