/* Blends 18 slices of colour and density from front to back, carrying the light that is left, into three floats a ray. */
#include "abi.h"
#include "fast_exp.h"
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef struct { float r, g, b, density; } Sample;

static void run(const Sample *restrict samples, float *restrict dst, size_t rays, size_t slices, float spacing, float background) {
    float r[256], g[256], b[256], light[256];
    for (size_t base = 0; base < rays; base += 256, dst += 3 * 256) {
        size_t count = MIN(rays - base, 256);
        for (size_t i = 0; i < count; i++) r[i] = g[i] = b[i] = 0, light[i] = 1;
        for (size_t s = 0; s < slices; s++) {
            const Sample *row = samples + s * rays + base;
            for (size_t i = 0; i < count; i++) {
                float through = fast_exp(-MAX(row[i].density, 0) * spacing), weight = light[i] * (1 - through);
                r[i] += weight * row[i].r;
                g[i] += weight * row[i].g;
                b[i] += weight * row[i].b;
                light[i] *= through;
            }
        }
        for (size_t i = 0; i < count; i++) {
            dst[3 * i] = r[i] + light[i] * background;
            dst[3 * i + 1] = g[i] + light[i] * background;
            dst[3 * i + 2] = b[i] + light[i] * background;
        }
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0), PUSH(uint32_t, 1), PUSH(float, 2), PUSH(float, 3)); }
