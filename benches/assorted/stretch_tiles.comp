#version 450
// Maps each 16 x 16 tile of a 16-bit image onto 0..1 by its own least and greatest value, found by a tree.
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer SrcBuffer { uint16_t src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint tiles_x; uint tiles_y; };
shared uint least[256], greatest[256];

void main() {
    uint t = gl_LocalInvocationIndex, i = gl_GlobalInvocationID.y * tiles_x * 16 + gl_GlobalInvocationID.x;
    uint v = uint(src[i]);
    least[t] = v;
    greatest[t] = v;
    barrier();
    for (uint reach = 128; reach > 0; reach >>= 1) {
        if (t < reach) {
            least[t] = min(least[t], least[t + reach]);
            greatest[t] = max(greatest[t], greatest[t + reach]);
        }
        barrier();
    }
    dst[i] = float(v - least[0]) / float(max(greatest[0] - least[0], 1u));
}
