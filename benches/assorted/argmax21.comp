#version 450
// The first best of 21 interleaved int8 class scores for each pixel.
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer ScoresBuffer { int8_t scores[]; };
layout(std430, binding = 1) writeonly buffer LabelsBuffer { uint8_t labels[]; };
layout(push_constant) uniform Params { uint pixels; };

const uint CLASSES = 21;

void main() {
    uint p = gl_GlobalInvocationID.x;
    if (p >= pixels) return;
    int best = -129;
    uint label = 0;
    for (uint c = 0; c < CLASSES; c++) {
        int s = int(scores[p * CLASSES + c]);
        if (s > best) {
            best = s;
            label = c;
        }
    }
    labels[p] = uint8_t(label);
}
