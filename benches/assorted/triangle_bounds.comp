#version 450
// The bounding box of each triangle of a mesh of 256 vertices with byte indices, as a structure of six floats.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 64) in;
struct Box { float low[3]; float high[3]; };
layout(std430, binding = 0) readonly buffer PositionsBuffer { vec4 positions[]; };
layout(std430, binding = 1) readonly buffer IndicesBuffer { uint8_t indices[]; };
layout(std430, binding = 2) writeonly buffer BoxesBuffer { Box boxes[]; };
layout(push_constant) uniform Params { uint count; float margin; };

vec3 corner(uint i) { return positions[uint(indices[i])].xyz; }

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    vec3 a = corner(3 * i), b = corner(3 * i + 1), c = corner(3 * i + 2);
    vec3 low = min(a, min(b, c)) - margin, high = max(a, max(b, c)) + margin;
    boxes[i] = Box(float[](low.x, low.y, low.z), float[](high.x, high.y, high.z));
}
