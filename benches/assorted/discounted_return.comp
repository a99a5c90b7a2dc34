#version 450
// Discounted sums of rewards, scanned backwards in time and cut where an episode ends.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer RewardBuffer { float reward[]; };
layout(std430, binding = 1) readonly buffer FlagsBuffer { uint8_t flags[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint agents; int steps; float gamma; };

void main() {
    uint a = gl_GlobalInvocationID.x;
    if (a >= agents) return;
    float value = 0.0;
    for (int t = steps - 1; t >= 0; t--) {
        uint i = uint(t) * agents + a;
        if ((uint(flags[i]) & 7u) == 0u) value = 0.0;
        value = reward[i] + gamma * value;
        dst[i] = value;
    }
}
