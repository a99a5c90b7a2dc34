#version 450
// A sparse matrix with seven entries in each row, stored by columns of entries, times a vector.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer ValuesBuffer { float values[]; };
layout(std430, binding = 1) readonly buffer ColumnsBuffer { uint16_t columns[]; };
layout(std430, binding = 2) readonly buffer XBuffer { float x[]; };
layout(std430, binding = 3) writeonly buffer YBuffer { float y[]; };
layout(push_constant) uniform Params { uint rows; uint entries; };

void main() {
    uint r = gl_GlobalInvocationID.x;
    if (r >= rows) return;
    float sum = 0.0;
    for (uint e = 0; e < entries; e++) sum += values[e * rows + r] * x[uint(columns[e * rows + r]) % 1024];
    y[r] = sum;
}
