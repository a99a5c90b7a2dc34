#version 450
// Turns each instance's quaternion, position and scale into the three rows of an affine matrix.
layout(local_size_x = 64) in;
struct Pose { vec4 rotation; vec3 position; float scale; };
layout(std430, binding = 0) readonly buffer PosesBuffer { Pose poses[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { mat3x4 dst[]; };
layout(push_constant) uniform Params { uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    Pose pose = poses[i];
    vec4 q = normalize(pose.rotation);
    mat3 m = 2.0 * pose.scale * mat3(
        0.5 - q.y * q.y - q.z * q.z, q.x * q.y - q.w * q.z, q.x * q.z + q.w * q.y,
        q.x * q.y + q.w * q.z, 0.5 - q.x * q.x - q.z * q.z, q.y * q.z - q.w * q.x,
        q.x * q.z - q.w * q.y, q.y * q.z + q.w * q.x, 0.5 - q.x * q.x - q.y * q.y);
    dst[i] = mat3x4(vec4(m[0], pose.position.x), vec4(m[1], pose.position.y), vec4(m[2], pose.position.z));
}
