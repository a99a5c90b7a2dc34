#version 450
// Mixes packed 24-bit stereo down to one channel of floats, reading the bytes out of words.
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer WordsBuffer { uint words[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint frames; float gain; };
uint byte_at(uint at) { return words[at >> 2] >> (at & 3u) * 8u & 0xffu; }

float sample_at(uint at) { return float(int(byte_at(at) << 8 | byte_at(at + 1) << 16 | byte_at(at + 2) << 24) >> 8) / 8388608.0; }

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < frames) dst[i] = (sample_at(6 * i) + sample_at(6 * i + 3)) * gain;
}
