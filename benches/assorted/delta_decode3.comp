#version 450
// Rebuilds packets of 20 three-axis readings from a first reading and signed byte steps, one packet for each invocation.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer StartsBuffer { int16_t starts[]; };
layout(std430, binding = 1) readonly buffer StepsBuffer { int8_t steps[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { int16_t dst[]; };
layout(push_constant) uniform Params { uint packets; uint readings; };

void main() {
    uint p = gl_GlobalInvocationID.x;
    if (p >= packets) return;
    ivec3 value = ivec3(starts[3 * p], starts[3 * p + 1], starts[3 * p + 2]);
    for (uint r = 0; r < readings; r++) {
        uint i = 3 * (p * readings + r);
        value += ivec3(steps[i], steps[i + 1], steps[i + 2]);
        dst[i] = int16_t(value.x);
        dst[i + 1] = int16_t(value.y);
        dst[i + 2] = int16_t(value.z);
    }
}
