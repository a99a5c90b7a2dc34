#version 450
// Moves particles one step under gravity and drag, bouncing them off a floor.
layout(local_size_x = 128) in;
struct Particle { vec3 pos; float life; vec3 vel; float drag; };
layout(std430, binding = 0) readonly buffer SrcBuffer { Particle src[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { Particle dst[]; };
layout(push_constant) uniform Params { uint count; float dt; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    Particle p = src[i];
    if (p.pos.y < -0.5) p.vel.y = abs(p.vel.y) * 0.8;
    p.vel += (vec3(0.0, -9.8, 0.0) - p.drag * p.vel) * dt;
    p.pos += p.vel * dt;
    p.life = max(p.life - dt, 0.0);
    dst[i] = p;
}
