#version 450
// Expands each sprite, a structure of six floats, into four turned corners with texture coordinates.
layout(local_size_x = 128) in;
struct Sprite { vec2 centre; vec2 size; vec2 facing; };
struct Vertex { vec2 position; vec2 uv; };
layout(std430, binding = 0) readonly buffer SpritesBuffer { Sprite sprites[]; };
layout(std430, binding = 1) writeonly buffer VerticesBuffer { Vertex vertices[]; };
layout(push_constant) uniform Params { uint count; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= 4 * count) return;
    Sprite s = sprites[i >> 2];
    vec2 uv = vec2(i & 1, (i >> 1) & 1);
    mat2 turn = mat2(s.facing.x, s.facing.y, -s.facing.y, s.facing.x);
    vertices[i] = Vertex(s.centre + turn * ((uv - 0.5) * s.size), uv);
}
