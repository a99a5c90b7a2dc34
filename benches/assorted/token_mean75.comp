#version 450
// The mean of each sentence's token vectors, 75 halves each, leaving out the tokens whose mask bit is clear.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 32) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { float16_t src[]; };
layout(std430, binding = 1) readonly buffer MasksBuffer { uint masks[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint sentences; uint tokens; uint features; };

void main() {
    uint f = gl_GlobalInvocationID.x, s = gl_WorkGroupID.y;
    if (f >= features) return;
    uint mask = masks[s], count = 0;
    float sum = 0.0;
    for (uint t = 0; t < tokens; t++) {
        if ((mask & (1u << t)) == 0) continue;
        sum += float(src[(s * tokens + t) * features + f]);
        count++;
    }
    dst[s * features + f] = sum / float(max(count, 1u));
}
