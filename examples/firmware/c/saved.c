/* Opens a kernel that was compiled on a host, and runs it. It calls no compiler, so the linker leaves that out. */
#include "board.h"

static const uint8_t saxpy[] = {
#embed <saxpy.kernel>
};

int main(void) {
    static uint8_t arena[16 << 10], workspace[256];
    start_lanelift(arena, sizeof arena);

    lanelift_executable *executable;
    check(lanelift_executable_open(saxpy, sizeof saxpy, BOARD_FEATURES, &executable));

    static const float a = 2, x[] = {1, 2, 3};
    static float y[] = {10, 20, 30};
    static const lanelift_bound_buffer buffers[] = {
        {.binding = 0, .data = x, .bytes = sizeof x},
        {.binding = 1, .data = y, .bytes = sizeof y, .is_writable = true},
    };
    static const lanelift_job job = {
        .buffers = buffers,
        .buffer_count = 2,
        .group_count = {1, 1, 1},
        .push_constants = &a,
        .push_bytes = sizeof a,
    };
    check(lanelift_executable_dispatch_in(executable, &job, workspace, sizeof workspace));
    if (y[0] != 12 || y[1] != 24 || y[2] != 36) fail("the kernel's results are wrong");
    print("the saved kernel works\n");
    return 0;
}
