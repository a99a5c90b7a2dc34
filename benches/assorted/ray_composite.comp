#version 450
// Blends 18 slices of colour and density from front to back, carrying the light that is left, into three floats a ray.
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer SamplesBuffer { vec4 samples[]; };
layout(std430, binding = 1) writeonly buffer DstBuffer { float dst[]; };
layout(push_constant) uniform Params { uint rays; uint slices; float spacing; float background; };

void main() {
    uint ray = gl_GlobalInvocationID.x;
    if (ray >= rays) return;
    vec3 colour = vec3(0.0);
    float light = 1.0;
    for (uint s = 0; s < slices; s++) {
        vec4 here = samples[s * rays + ray];
        float through = exp(-max(here.w, 0.0) * spacing);
        colour += light * (1.0 - through) * here.rgb;
        light *= through;
    }
    colour += light * background;
    for (uint c = 0; c < 3; c++) dst[3 * ray + c] = colour[c];
}
