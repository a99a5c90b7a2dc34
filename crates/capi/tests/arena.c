/* Sweeps the arena from nothing up to enough, on a device. At every size, each call either works or runs out of memory
 * and leaves the arena as it found it. With COMPILES the kernel is compiled, and otherwise opened. */
#include "board.h"

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition))
#define TRY(call) (used = lanelift_arena_usage().used_bytes, worked(call))

enum { MOST_BYTES = 512 << 10, GUARD_BYTES = 64, GUARD = 0xa5 };

static const uint8_t saved[] = {
#embed <saxpy.kernel>
};

static uint8_t memory[MOST_BYTES + 3 * GUARD_BYTES];
static size_t used;

static bool worked(lanelift_status status) {
    if (status == LANELIFT_OUT_OF_MEMORY) {
        REQUIRE(lanelift_arena_usage().used_bytes == used && !code_bytes_in_use());
        REQUIRE(!__builtin_memcmp(lanelift_error_message(), "the arena of ", 13));
        return false;
    }
    check(status);
    return true;
}

static bool open_kernel(lanelift_kernel **kernel) {
    return TRY(lanelift_kernel_open(saved, sizeof saved, BOARD_TARGET, kernel));
}

#ifdef COMPILES
static bool make_kernel(lanelift_kernel **kernel) {
    static const uint8_t spirv[] = {
#embed <saxpy.spv>
    };
    lanelift_compiler *compiler = nullptr;
    lanelift_shader *shader = nullptr;
    bool is_made = TRY(lanelift_compiler_new(BOARD_TARGET, &compiler)) &&
                   TRY(lanelift_compiler_set(compiler, "bounds_checks", 1)) &&
                   TRY(lanelift_shader_parse(spirv, sizeof spirv, &shader)) &&
                   TRY(lanelift_shader_set_constant(shader, "0", 64)) &&
                   TRY(lanelift_compile_shader(compiler, shader, nullptr, kernel));
    lanelift_shader_free(shader);
    lanelift_compiler_free(compiler);
    return is_made;
}
#else
#define make_kernel open_kernel
#endif

/* With a workspace it must work although the arena may be full. */
static void run_both_ways(const lanelift_executable *executable, bool *worked_without) {
    static uint8_t workspace[256];
    const float a = 2, x[] = {1, 2, 3};
    float y[] = {10, 20, 30};
    const lanelift_bound_buffer buffers[] = {{0, 1, y, sizeof y, true, 0}, {0, 0, x, sizeof x, false, 0}};
    const lanelift_job job = {buffers, 2, {1, 1, 1}, .push_constants = &a, .push_bytes = sizeof a};
    check(lanelift_executable_dispatch_in(executable, &job, workspace, sizeof workspace));
    REQUIRE(y[0] == 12 && y[1] == 24 && y[2] == 36);
    *worked_without = TRY(lanelift_executable_dispatch(executable, &job, 1));
    REQUIRE(y[2] == (*worked_without ? 42 : 36));
}

/* Whether the arena was enough for every step. */
static bool make_and_run(void) {
    lanelift_kernel *kernel = nullptr;
    lanelift_executable *executable = nullptr;
    lanelift_bytes bytes;
    bool is_done = make_kernel(&kernel) && TRY(lanelift_kernel_save(kernel, &bytes)) &&
                   TRY(lanelift_kernel_load(kernel, &executable));
    if (is_done) {
        REQUIRE(bytes.size == sizeof saved && !__builtin_memcmp(bytes.data, saved, sizeof saved));
        run_both_ways(executable, &is_done);
    }
    lanelift_executable_free(executable);
    lanelift_kernel_free(kernel);
    return is_done;
}

static bool try_size(size_t bytes, size_t misalignment) {
    uint8_t *arena = memory + GUARD_BYTES + misalignment, *guards[] = {arena - GUARD_BYTES, arena + bytes};
    for (int i = 0; i < 2 * GUARD_BYTES; i++) guards[i % 2][i / 2] = GUARD;
    start_lanelift(arena, bytes);
    bool is_enough = make_and_run();
    REQUIRE(lanelift_arena_usage().used_bytes == 0 && lanelift_arena_usage().peak_bytes <= bytes && !code_bytes_in_use());
    for (int i = 0; i < 2 * GUARD_BYTES; i++) REQUIRE(guards[i % 2][i / 2] == GUARD);
    return is_enough;
}

/* An arena that other objects have filled is as good as new once they are gone. */
static void fill_and_reuse(void) {
    static lanelift_kernel *others[MOST_BYTES / 1024];
    size_t count = 0;
    lanelift_executable *executable;
    REQUIRE(open_kernel(&others[count++]));
    while (open_kernel(&others[count])) count++;
    REQUIRE(!make_and_run());
    while (count > 1) lanelift_kernel_free(others[--count]);
    check(lanelift_kernel_load(others[0], &executable));
    lanelift_kernel_free(others[0]);
    bool worked_without;
    run_both_ways(executable, &worked_without);
    lanelift_executable_free(executable);
    REQUIRE(worked_without && make_and_run());
}

int main(void) {
    lanelift_kernel *kernel;
    REQUIRE(!open_kernel(&kernel) && lanelift_start(nullptr) == LANELIFT_ARGUMENT);
    size_t bytes = 0, sizes = 1;
    for (; !try_size(bytes, sizes % GUARD_BYTES); sizes++) {
        bytes += 8 + bytes / 48;
        REQUIRE(bytes <= MOST_BYTES);
    }
    fill_and_reuse();
    lanelift_executable *executable;
    REQUIRE(lanelift_executable_open(saved, sizeof saved, "aarch64", &executable) == LANELIFT_WRONG_TARGET);
    REQUIRE(lanelift_executable_open(saved, sizeof saved - 1, BOARD_FEATURES, &executable) == LANELIFT_DAMAGED);
    report("sizes", sizes);
    report("enough", bytes);
    return 0;
}
