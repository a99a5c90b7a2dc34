/* Compiles a keyword spotter on the device, runs it, and compares each layer's results and cycles with plain C. */
#include "board.h"
#include "network.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const uint8_t convolution[] = {
#embed <convolution.spv>
};
static const uint8_t depthwise[] = {
#embed <depthwise.spv>
};
static const uint8_t dense[] = {
#embed <dense.spv>
};
static const uint8_t pool[] = {
#embed <pool.spv>
};

static const lanelift_bytes spirv[] = {
    [CONVOLUTION] = {convolution, sizeof convolution},
    [DEPTHWISE] = {depthwise, sizeof depthwise},
    [DENSE] = {dense, sizeof dense},
    [POOL] = {pool, sizeof pool},
};

static lanelift_executable *compile(const lanelift_compiler *compiler, const struct shape *s) {
    const struct {
        const char *name;
        int value;
    } constants[] = {
        {"HEIGHT", s->height},
        {"WIDTH", s->width},
        {"CHANNELS", s->channels},
        {"OUT_WIDTH", s->out_width},
        {"OUT_CHANNELS", s->out_channels},
        {"WINDOW_HEIGHT", s->window_height},
        {"WINDOW_WIDTH", s->window_width},
        {"STRIDE", s->stride},
        {"IN_ZERO", s->in_zero},
        {"OUT_ZERO", s->out_zero},
        {"SHIFT", s->shift},
    };
    lanelift_shader *shader;
    lanelift_kernel *kernel;
    lanelift_executable *executable;
    check(lanelift_shader_parse(spirv[s->kind].data, spirv[s->kind].size, &shader));
    for (size_t i = 0; i < COUNT(constants); i++)
        check(lanelift_shader_set_constant(shader, constants[i].name, constants[i].value));
    check(lanelift_compile_shader(compiler, shader, nullptr, &kernel));
    lanelift_shader_free(shader);
    check(lanelift_kernel_load(kernel, &executable));
    lanelift_kernel_free(kernel);
    return executable;
}

static void run(const lanelift_executable *executable, const struct layer *layer, const int8_t *x, int8_t *y) {
    static uint8_t workspace[16 << 10];
    const struct shape *s = layer->shape;
    const lanelift_bound_buffer buffers[] = {
        {.binding = 0, .data = x, .bytes = s->height * s->width * s->channels},
        {.binding = 1, .data = layer->weights, .bytes = sizeof layer->weights},
        {.binding = 2, .data = layer->bias, .bytes = sizeof layer->bias},
        {.binding = 3, .data = layer->multipliers, .bytes = sizeof layer->multipliers},
        {.binding = 4, .data = y, .bytes = output_bytes(s), .is_writable = true},
    };
    const lanelift_job job = {
        .buffers = buffers,
        .buffer_count = COUNT(buffers),
        .group_count = {(s->out_channels + 63) / 64, s->out_height * s->out_width, 1},
    };
    check(lanelift_executable_dispatch_in(executable, &job, workspace, sizeof workspace));
}

int main(void) {
    static uint8_t arena[1280 << 10];
    static struct layer layers[LAYERS];
    static int8_t tensors[2][MOST_ELEMENTS], wanted[MOST_ELEMENTS];
    seed_network(layers, tensors[0]);

    /* Layers of one shape share a kernel. */
    uint64_t start = cycles();
    lanelift_compiler *compiler;
    lanelift_executable *executables[SHAPES];
    start_lanelift(arena, sizeof arena);
    check(lanelift_compiler_new(BOARD_TARGET, &compiler));
    for (int i = 0; i < SHAPES; i++) executables[i] = compile(compiler, &shapes[i]);
    lanelift_compiler_free(compiler);
    uint64_t compiling = cycles() - start, running = 0, plain = 0;

    for (int i = 0; i < LAYERS; i++) {
        int8_t *x = tensors[i % 2], *y = tensors[(i + 1) % 2];
        start = cycles();
        run(executables[layers[i].shape - shapes], &layers[i], x, y);
        running += cycles() - start;
        start = cycles();
        run_in_plain_c(&layers[i], x, wanted);
        plain += cycles() - start;
        if (__builtin_memcmp(y, wanted, output_bytes(layers[i].shape))) {
            report(layers[i].shape->name, i);
            fail("that layer differs from plain C");
        }
    }

    const int8_t *scores = tensors[LAYERS % 2];
    int best = 0;
    for (int i = 0; i < shapes[SHAPES - 1].out_channels; i++)
        if (scores[i] > scores[best]) best = i;
    print("every layer equals plain C\n");
    report("keyword", best);
    report("cycles to compile", compiling);
    report("cycles for an inference", running);
    report("cycles for one in plain C", plain);
    if (plain > running) report("inferences until compiling pays", compiling / (plain - running) + 1);
    report("arena bytes to compile", lanelift_arena_usage().peak_bytes);
    report("arena bytes kept", lanelift_arena_usage().used_bytes);
    report("code bytes", code_bytes_in_use());
    return 0;
}
