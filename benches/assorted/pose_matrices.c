/* Turns each instance's quaternion, position and scale into the three rows of an affine matrix. */
#include "abi.h"

typedef struct { float x, y, z, w, position[3], scale; } Pose;

static void run(const Pose *restrict poses, float *restrict dst, size_t count) {
    for (size_t i = 0; i < count; i++, dst += 12) {
        float x = poses[i].x, y = poses[i].y, z = poses[i].z, w = poses[i].w, scale = poses[i].scale;
        float k = 2 * scale / (x * x + y * y + z * z + w * w);
        dst[0] = scale - k * (y * y + z * z);
        dst[1] = k * (x * y - w * z);
        dst[2] = k * (x * z + w * y);
        dst[3] = poses[i].position[0];
        dst[4] = k * (x * y + w * z);
        dst[5] = scale - k * (x * x + z * z);
        dst[6] = k * (y * z - w * x);
        dst[7] = poses[i].position[1];
        dst[8] = k * (x * z - w * y);
        dst[9] = k * (y * z + w * x);
        dst[10] = scale - k * (x * x + y * y);
        dst[11] = poses[i].position[2];
    }
}

KERNEL { run(BUFFER(0), BUFFER(1), PUSH(uint32_t, 0)); }
