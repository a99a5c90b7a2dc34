#version 450
// The sum of absolute differences of two frames over each 8 x 8 block. A workgroup adds it up with an atomic.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) readonly buffer NowBuffer { uint8_t now[]; };
layout(std430, binding = 1) readonly buffer BeforeBuffer { uint8_t before[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { uint dst[]; };
layout(push_constant) uniform Params { uint blocks_x; uint blocks_y; };
shared uint total;

void main() {
    if (gl_LocalInvocationIndex == 0) total = 0;
    barrier();
    uint i = gl_GlobalInvocationID.y * blocks_x * 8 + gl_GlobalInvocationID.x;
    atomicAdd(total, uint(abs(int(now[i]) - int(before[i]))));
    barrier();
    if (gl_LocalInvocationIndex == 0) dst[gl_WorkGroupID.y * blocks_x + gl_WorkGroupID.x] = total;
}
