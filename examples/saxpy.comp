#version 450
// y = a * x + y. Constant 0 is the size of a workgroup.
layout(local_size_x = 64, local_size_x_id = 0) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform P { float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] += a * x[i];
}
