#version 450
// Unfolds normals stored as two signed 16-bit coordinates on an octahedron into unit vectors of three floats.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    vec2 e = unpackSnorm2x16(src[i]);
    vec3 n = vec3(e, 1.0 - abs(e.x) - abs(e.y));
    float fold = max(-n.z, 0.0);
    n.xy += mix(vec2(fold), vec2(-fold), greaterThanEqual(n.xy, vec2(0.0)));
    n = normalize(n);
    dst[3 * i] = n.x;
    dst[3 * i + 1] = n.y;
    dst[3 * i + 2] = n.z;
}
