/* The entry point of a compiled kernel. */
#include <stddef.h>
#include <stdint.h>

struct lanelift_buffer {
    void *data;
    size_t bytes;
};

struct lanelift_dispatch {
    const struct lanelift_buffer *buffers; /* ascending by (set, binding) */
    const void *push_constants;
    void *scratch; /* 128-byte aligned, one per thread */
    uint32_t group_count[3];
};

/* Runs workgroups first..end, numbered with x varying fastest. */
void kernel(const struct lanelift_dispatch *d, uint32_t first, uint32_t end);

/* For the C twins, which always run the whole dispatch. */
#define KERNEL void kernel(const struct lanelift_dispatch *d, uint32_t first, uint32_t end)
#define BUFFER(i) (d->buffers[i].data)
#define PUSH(type, i) (((const type *)d->push_constants)[i])
