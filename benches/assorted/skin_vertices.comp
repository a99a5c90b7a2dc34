#version 450
// Moves each vertex by a weighted pair of matrices chosen from sixteen bones.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 64) in;
struct Vertex { vec3 position; float weight; };
layout(std430, binding = 0) readonly buffer VertsBuffer { Vertex verts[]; };
layout(std430, binding = 1) readonly buffer JointsBuffer { uint16_t joints[]; };
layout(std430, binding = 2) readonly buffer BonesBuffer { mat4 bones[]; };
layout(std430, binding = 3) writeonly buffer DstBuffer { vec4 dst[]; };
layout(push_constant) uniform Params { uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    Vertex v = verts[i];
    uint j = uint(joints[i]);
    vec4 p = vec4(v.position, 1.0);
    dst[i] = mix(bones[j & 15] * p, bones[(j >> 8) & 15] * p, abs(v.weight));
}
