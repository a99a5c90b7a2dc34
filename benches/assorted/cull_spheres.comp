#version 450
// How far each bounding sphere, part of a structure of eight words, is inside the nearest of six planes.
layout(local_size_x = 64) in;
struct Instance { vec3 centre; float radius; vec3 tint; float scale; };
layout(std430, binding = 0) readonly buffer InstancesBuffer { Instance instances[]; };
layout(std430, binding = 1) readonly buffer PlanesBuffer { vec4 planes[]; };
layout(std430, binding = 2) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    vec4 centre = vec4(instances[i].centre, 1.0);
    float margin = 1e30;
    for (int p = 0; p < 6; p++) margin = min(margin, dot(planes[p], centre));
    dst[i] = margin + instances[i].radius * instances[i].scale;
}
