/* Calls every function of the C interface, rightly and wrongly. The argument is examples/saxpy.comp as SPIR-V. */
#include <assert.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <lanelift.h>

#define WORKS(call) assert((call) == LANELIFT_OK)
#define FAILS(call, status, phrase) assert((call) == (status) && strstr(lanelift_error_message(), phrase))

static int twice(int x) { return 2 * x; }

static void traps(const lanelift_compiler *compiler) {
    lanelift_library *library;
    lanelift_function f;
    lanelift_location place;
    WORKS(lanelift_compile_text(compiler, "function %f() {\nblock0:\n trap user7\n}", NULL, 0, &library));
    WORKS(lanelift_library_function(library, "f", &f));
    int sum = 0;
    for (size_t at = (size_t)f; lanelift_library_locate(library, at, &place) == LANELIFT_OK; at++)
        sum += lanelift_library_trap_code(library, at);
    assert(sum == 7 && !lanelift_library_trap_code(NULL, 0));
    lanelift_library_free(library);
}

static void wgsl(const lanelift_compiler *compiler) {
    const char *text = "override width: u32; @compute @workgroup_size(width) fn main() {}";
    lanelift_override width = {"width", 8};
    lanelift_kernel *kernel;
    FAILS(lanelift_compile_wgsl(compiler, "\nfn 1", NULL, NULL, 0, &kernel), LANELIFT_INVALID, "2:4");
    assert(lanelift_error_place().line == 2 && lanelift_error_place().column == 4);
    FAILS(lanelift_compile_wgsl(compiler, text, NULL, NULL, 0, &kernel), LANELIFT_ARGUMENT, "width");
    WORKS(lanelift_compile_wgsl(compiler, text, "main", &width, 1, &kernel));
    assert(lanelift_kernel_describe(kernel)->workgroup_size[0] == 8);
    lanelift_kernel_free(kernel);
}

static void functions(const lanelift_compiler *compiler) {
    const char *text = "function %f(i32) -> i32 {\n fn0 = %twice(i32) -> i32\n"
                       "block0(v0: i32):\n v1 = call fn0(v0)\n return v1\n}";
    lanelift_import import = {"twice", (lanelift_function)twice};
    lanelift_library *library = NULL;
    FAILS(lanelift_compile_text(compiler, "function", NULL, 0, &library), LANELIFT_INVALID, "1:9");
    assert(lanelift_error_place().line == 1 && lanelift_error_place().column == 9 && !lanelift_error_place().word);
    FAILS(lanelift_compile_text(compiler, text, NULL, 0, &library), LANELIFT_ARGUMENT, "%twice");
    assert(!library && !lanelift_error_place().line);
    WORKS(lanelift_compile_text(compiler, text, &import, 1, &library));

    lanelift_function f;
    FAILS(lanelift_library_function(library, "\xff", &f), LANELIFT_ARGUMENT, "UTF-8");
    WORKS(lanelift_library_function(library, "f", &f));
    assert(((int (*)(int))f)(21) == 42);
    lanelift_location place;
    FAILS(lanelift_library_locate(library, 8, &place), LANELIFT_ARGUMENT, "0x8");
    WORKS(lanelift_library_locate(library, (size_t)f, &place));
    assert(place.function_bytes == 1 && place.function[0] == 'f' && place.line == 4);

    char map[40];
    snprintf(map, sizeof map, "/tmp/perf-%d.map", (int)getpid());
    WORKS(lanelift_library_add_to_perf_map(library));
    assert(remove(map) == 0);
    lanelift_library_free(library);
}

static lanelift_kernel *reopened(lanelift_kernel *kernel) {
    lanelift_bytes saved, code;
    lanelift_kernel *opened;
    WORKS(lanelift_kernel_save(kernel, &saved));
    WORKS(lanelift_kernel_code(kernel, &code));
    assert(code.size > 0 && code.size < saved.size);
    FAILS(lanelift_kernel_open(saved.data, saved.size - 1, "host", &opened), LANELIFT_DAMAGED, "damaged");
    FAILS(lanelift_kernel_open(saved.data, saved.size, "cortex-m55", &opened), LANELIFT_WRONG_TARGET, "thumb-m");
    WORKS(lanelift_kernel_open(saved.data, saved.size, "host", &opened));
    lanelift_kernel_free(kernel);
    return opened;
}

static void arrays(lanelift_compiler *compiler) {
    const char *text = "enable wgpu_binding_array; struct Term { k: u32 }\n"
                       "@group(1) @binding(0) var<storage, read_write> terms: binding_array<Term>;\n"
                       "@compute @workgroup_size(1) fn main() { terms[0].k = terms[1].k; }";
    lanelift_kernel *kernel;
    WORKS(lanelift_compiler_set_array_length(compiler, 1, 0, 3));
    WORKS(lanelift_compile_wgsl(compiler, text, NULL, NULL, 0, &kernel));
    assert(lanelift_kernel_describe(kernel)->binding_count == 3 && lanelift_kernel_binding(kernel, 2)->element == 2);
    assert(!lanelift_kernel_describe(kernel)->range_alignment && lanelift_address_of(1) == 0x200000000);
    lanelift_kernel_free(kernel);
}

static void images(lanelift_compiler *compiler) {
    const char *text = "@group(2) @binding(0) var source: texture_2d<f32>;\n"
                       "@group(2) @binding(1) var state: sampler;\n"
                       "@group(2) @binding(2) var result: texture_storage_2d<r32float, write>;\n"
                       "@compute @workgroup_size(1) fn main() {\n"
                       "  textureStore(result, vec2(0), textureSampleLevel(source, state, vec2(1.25, 0.75), 0));\n}";
    const char *formats[] = {"r32float", "r8uint", "bc1-rgba-unorm"}, *states[] = {"nearest,repeat", "cubic"};
    lanelift_kernel *kernel;
    FAILS(lanelift_compiler_set_formats(compiler, 2, 0, formats + 2, 1), LANELIFT_ARGUMENT, "compressed");
    FAILS(lanelift_compiler_set_samplers(compiler, 2, 1, states + 1, 1), LANELIFT_ARGUMENT, "`cubic`");
    WORKS(lanelift_compiler_set_formats(compiler, 2, 0, formats + 1, 1));
    FAILS(lanelift_compile_wgsl(compiler, text, NULL, NULL, 0, &kernel), LANELIFT_ARGUMENT, "2:0 cannot be r8uint");
    WORKS(lanelift_compiler_set_formats(compiler, 2, 0, formats, 1));
    WORKS(lanelift_compiler_set_samplers(compiler, 2, 1, states, 1));
    WORKS(lanelift_compile_wgsl(compiler, text, NULL, NULL, 0, &kernel));
    kernel = reopened(kernel);

    uint32_t format, groups[] = {1, 1, 1};
    WORKS(lanelift_format_named("R32_SFLOAT", &format));
    const lanelift_image_binding *second = lanelift_kernel_image(kernel, 1);
    assert(lanelift_kernel_describe(kernel)->image_count == 2 && !lanelift_kernel_image(kernel, 2));
    assert(second->format == format && second->dimension == LANELIFT_2D && second->is_written);
    assert(!strcmp(lanelift_kernel_sampler(kernel, 0)->state, states[0]) && !lanelift_kernel_sampler(kernel, 1));

    lanelift_executable *executable;
    WORKS(lanelift_kernel_load(kernel, &executable));
    lanelift_kernel_free(kernel);
    float texels[] = {1, 2, -1, 3, 4}, result = 0;
    lanelift_mip_level level = {0, 12, 0};
    lanelift_image lent[] = {{{texels, sizeof texels}, format, {2, 2, 1}, 1, 1, &level},
                             {{&result, sizeof result}, format, {1, 1, 1}, 1, 1, NULL}};
#define RUN(count) lanelift_executable_run_with_images(executable, NULL, 0, lent, count, NULL, 0, groups, 1, NULL)
    WORKS(RUN(2));
    assert(result == 3);
    FAILS(RUN(1), LANELIFT_ARGUMENT, "uses 2 images");
    level.row_pitch = 4;
    FAILS(RUN(2), LANELIFT_ARGUMENT, "2:0 has a row pitch of 4 bytes");
    lent[0].format = 145;
    FAILS(RUN(2), LANELIFT_ARGUMENT, "(BC) is compressed");
    lanelift_executable_free(executable);
}

static void running(const lanelift_executable *executable) {
    float a = 2, x[] = {1, 2}, y[] = {10, 20};
    lanelift_buffer buffers[] = {{x, sizeof x}, {y, sizeof y}}, empty[] = {{NULL, 0}, {NULL, 0}};
    uint32_t groups[] = {1, 1, 1}, cancel = 0;
    FAILS(lanelift_executable_run(executable, buffers, 1, &a, 4, groups, 1, NULL), LANELIFT_ARGUMENT, "2 buffers");
    FAILS(lanelift_executable_run(executable, NULL, 2, &a, 4, groups, 1, NULL), LANELIFT_ARGUMENT, "`buffers`");
    FAILS(lanelift_executable_run(executable, buffers, 2, &a, 4, NULL, 1, NULL), LANELIFT_ARGUMENT, "`group_count`");
    WORKS(lanelift_executable_run(executable, empty, 2, &a, 4, groups, 0, NULL));
    WORKS(lanelift_executable_run(executable, buffers, 2, &a, 4, groups, 2, &cancel));
    assert(y[0] == 12 && y[1] == 24);

    lanelift_function entry;
    WORKS(lanelift_library_function(lanelift_executable_library(executable), "kernel", &entry));
    lanelift_dispatch dispatch = {buffers, &a, NULL, {1, 1, 1}, &cancel};
    ((void (*)(const lanelift_dispatch *, uint32_t, uint32_t))entry)(&dispatch, 0, 1);
    assert(y[0] == 14 && y[1] == 28);

    lanelift_buffer huge[] = {{x, sizeof x}, {calloc(2041, 1 << 20), (size_t)2041 << 20}};
    FAILS(lanelift_executable_run(executable, huge, 2, &a, 4, groups, 1, NULL), LANELIFT_ARGUMENT, "2040 MiB");
    free(huge[1].data);

    x[0] = 1e-20f;
    fesetround(FE_UPWARD);
    WORKS(lanelift_executable_run(executable, buffers, 2, &a, 4, groups, 1, NULL));
    assert(y[0] == 14 && fegetround() == FE_UPWARD);
    fesetround(FE_TONEAREST);

    lanelift_cancel(&cancel);
    FAILS(lanelift_executable_run(executable, buffers, 2, &a, 4, groups, 2, &cancel), LANELIFT_CANCELLED, "cancelled");
}

/* The kernel is saxpy, however it was made. */
static void bound_by_number(lanelift_kernel *kernel) {
    lanelift_executable *executable;
    WORKS(lanelift_kernel_load(kernel, &executable));
    lanelift_kernel_free(kernel);
    static const float a = 2, x[] = {1, 2};
    float y[] = {10, 20}, unused = 5;
    lanelift_bound_buffer buffers[] = {{0, 1, y, sizeof y, false, 0}, {0, 7, &unused, 4, true, 0}, {0, 0, x, sizeof x, false, 0}};
    lanelift_job job = {.buffers = buffers, .buffer_count = 2, .group_count = {1, 1, 1}, .push_constants = &a, .push_bytes = 4};
    FAILS(lanelift_executable_dispatch(executable, &job, 1), LANELIFT_ARGUMENT, "at 0:0, but was given 0");
    job.buffer_count = 3;
    FAILS(lanelift_executable_dispatch(executable, &job, 1), LANELIFT_ARGUMENT, "writes buffer 0:1");
    FAILS(lanelift_executable_dispatch(executable, NULL, 1), LANELIFT_ARGUMENT, "`job` is null");
    buffers[0].is_writable = true;
    WORKS(lanelift_executable_dispatch(executable, &job, 2));
    size_t bytes = lanelift_executable_workspace_bytes(executable, 3, 0);
    char *workspace = malloc(bytes + 1);
    FAILS(lanelift_executable_dispatch_in(executable, &job, workspace, bytes - 1), LANELIFT_ARGUMENT, "of workspace");
    FAILS(lanelift_executable_dispatch_in(executable, &job, NULL, bytes), LANELIFT_ARGUMENT, "but has 0");
    WORKS(lanelift_executable_dispatch_in(executable, &job, workspace + 1, bytes));
    assert(y[0] == 14 && y[1] == 28 && unused == 5);
    free(workspace);
    lanelift_executable_free(executable);
}

static void shaders(const lanelift_compiler *compiler, const char *spirv, size_t bytes) {
    lanelift_shader *shader;
    lanelift_kernel *kernel;
    FAILS(lanelift_shader_parse(spirv, 12, &shader), LANELIFT_INVALID, "");
    WORKS(lanelift_shader_parse(spirv, bytes, &shader));
    FAILS(lanelift_shader_set_constant(shader, "WIDTH", 8), LANELIFT_ARGUMENT, "no constant `WIDTH`");
    FAILS(lanelift_shader_set_constant(shader, "0", 1.5), LANELIFT_ARGUMENT, "u32");
    FAILS(lanelift_shader_set_constant(shader, "0", -1), LANELIFT_ARGUMENT, "u32");
    FAILS(lanelift_shader_set_constant_bits(shader, "0", 1ull << 32), LANELIFT_ARGUMENT, "u32");
    WORKS(lanelift_shader_fix_push_word(shader, 4, 0));
    FAILS(lanelift_compile_shader(compiler, shader, NULL, &kernel), LANELIFT_ARGUMENT, "at byte 4");
    WORKS(lanelift_shader_reset(shader));
    WORKS(lanelift_shader_set_constant_bits(shader, "0", 4));
    WORKS(lanelift_shader_set_constant(shader, "0", 8));
    WORKS(lanelift_shader_fix_push_word(shader, 0, 0x40000000));
    WORKS(lanelift_compile_shader(compiler, shader, "main", &kernel));
    lanelift_shader_free(shader);
    assert(lanelift_kernel_describe(kernel)->workgroup_size[0] == 8);
    bound_by_number(kernel);
}

static lanelift_id binary(lanelift_builder *b, const char *operation, lanelift_id x, lanelift_id y) {
    return lanelift_build_op(b, operation, (lanelift_id[]){x, y}, 2);
}

static void built_kernels(const lanelift_compiler *compiler) {
    lanelift_builder *b;
    lanelift_kernel *kernel;
    /* saxpy, with each value sent through another kind of memory. */
    WORKS(lanelift_builder_new_kernel("saxpy", (uint32_t[]){4, 1, 1}, &b));
    lanelift_id x = lanelift_build_buffer(b, "x", "f32"), y = lanelift_build_buffer(b, "y", "f32");
    lanelift_id shared = lanelift_build_shared_array(b, "i32", 4), own = lanelift_build_private_array(b, "f32", 2);
    lanelift_id same = lanelift_build_table(b, "i32", (uint32_t[]){0, 1, 2, 3}, 16);
    lanelift_id i = lanelift_build_op(b, "builtin global_x", NULL, 0), last = binary(b, "isub", lanelift_build_length(b, own), lanelift_build_int(b, "i32", 1));
    lanelift_build_store(b, own, last, lanelift_build_push_constant(b, "a", "f32"));
    lanelift_build_atomic(b, "add", shared, i, (lanelift_id[]){lanelift_build_load(b, same, i)}, 1);
    lanelift_id product = binary(b, "fmul", lanelift_build_load(b, own, last), lanelift_build_load(b, x, lanelift_build_load(b, shared, i)));
    lanelift_id sum = binary(b, "fadd", product, lanelift_build_load(b, y, i));
    lanelift_build_store(b, y, i, binary(b, "fmul", sum, lanelift_build_float(b, "f32", 1)));
    FAILS(lanelift_compile_built_kernel(compiler, b, &kernel), LANELIFT_INVALID, "does not end");
    assert(!strncmp(lanelift_error_message(), "%saxpy", 6));
    lanelift_build_return(b, NULL, 0);
    WORKS(lanelift_compile_built_kernel(compiler, b, &kernel));
    bound_by_number(kernel);
    lanelift_build_load(b, i, i);
    FAILS(lanelift_compile_built_kernel(compiler, b, &kernel), LANELIFT_ARGUMENT, "is no array");
    assert(!lanelift_build_op(b, NULL, NULL, 0) && !lanelift_build_op(NULL, "iadd", NULL, 0));
    FAILS(lanelift_compile_built_kernel(compiler, b, &kernel), LANELIFT_ARGUMENT, "null pointer");
    lanelift_builder_free(b);
}

static void remarks_and_levels(void) {
    lanelift_compiler *compiler;
    lanelift_builder *b;
    lanelift_kernel *kernel;
    lanelift_bytes code[2];
    WORKS(lanelift_compiler_new("cortex-m55", &compiler));
    WORKS(lanelift_builder_new_kernel("gather", (uint32_t[]){64, 1, 1}, &b));
    lanelift_id x = lanelift_build_buffer(b, "x", "u32"), y = lanelift_build_buffer(b, "y", "u32");
    lanelift_id i = lanelift_build_op(b, "builtin global_x", NULL, 0);
    lanelift_build_line(b, 7);
    lanelift_build_store(b, y, i, lanelift_build_load(b, x, lanelift_build_load(b, x, i)));
    lanelift_build_return(b, NULL, 0);
    FAILS(lanelift_compiler_set(compiler, "level", 9), LANELIFT_ARGUMENT, "cannot be 9");
    for (int level = 0; level < 2; level++) {
        WORKS(lanelift_compiler_set(compiler, "level", level));
        WORKS(lanelift_compile_built_kernel(compiler, b, &kernel));
        WORKS(lanelift_kernel_code(kernel, &code[level]));
        const lanelift_remark *remark = lanelift_kernel_remark(kernel, 0);
        assert(level || (remark->line == 7 && strstr(remark->text, "gather") && !lanelift_kernel_remark(kernel, 99)));
        lanelift_kernel_free(kernel);
    }
    assert(code[1].size < code[0].size);
    lanelift_builder_free(b);
    lanelift_compiler_free(compiler);
}

static void built_functions(const lanelift_compiler *compiler) {
    lanelift_builder *builders[2], *b;
    /* The sum of twice each number from 1 to n. */
    WORKS(lanelift_builder_new_function("sum", "i32", "i32", &builders[0]));
    b = builders[0];
    lanelift_id total = lanelift_build_variable(b, "i32"), n = lanelift_build_param(b, lanelift_build_current_block(b), 0);
    lanelift_id test = lanelift_build_block(b, "i32"), body = lanelift_build_block(b, ""), done = lanelift_build_block(b, "");
    lanelift_build_jump(b, (lanelift_edge){test, &n, 1});
    lanelift_build_switch_to(b, test);
    n = lanelift_build_param(b, test, 0);
    lanelift_build_branch(b, n, (lanelift_edge){body, NULL, 0}, (lanelift_edge){done, NULL, 0});
    lanelift_build_switch_to(b, body);
    lanelift_build_set(b, total, binary(b, "iadd", lanelift_build_get(b, total), lanelift_build_call(b, "twice", &n, 1, "i32")));
    n = binary(b, "isub", n, lanelift_build_int(b, "i32", 1));
    lanelift_build_jump(b, (lanelift_edge){test, &n, 1});
    lanelift_build_switch_to(b, done);
    lanelift_build_return(b, (lanelift_id[]){lanelift_build_get(b, total)}, 1);

    /* sum(x) if x + y carries, and otherwise x + y. */
    FAILS(lanelift_builder_new_function("f", "i33", "", &b), LANELIFT_ARGUMENT, "no type `i33`");
    WORKS(lanelift_builder_new_function("f", "i32, i32", "i32", &builders[1]));
    b = builders[1];
    lanelift_id entry = lanelift_build_current_block(b), slot = lanelift_build_stack_slot(b, 4, 4);
    lanelift_id xy[] = {lanelift_build_param(b, entry, 0), lanelift_build_param(b, entry, 1)};
    lanelift_id sum = lanelift_build_inst(b, "uadd_overflow", xy, 2, 2), carry = sum + 1;
    lanelift_build_inst(b, "store", (lanelift_id[]){sum, slot}, 2, 0);
    lanelift_edge plain = {lanelift_build_block(b, ""), NULL, 0}, carried = {lanelift_build_block(b, ""), NULL, 0};
    lanelift_build_branch_table(b, lanelift_build_op(b, "uextend.i32", &carry, 1), carried, &plain, 1);
    lanelift_build_switch_to(b, plain.block);
    lanelift_build_return(b, (lanelift_id[]){lanelift_build_op(b, "load.i32", &slot, 1)}, 1);
    lanelift_build_switch_to(b, carried.block);
    lanelift_id result = lanelift_build_call_indirect(b, lanelift_build_function_address(b, "sum"), xy, 1, "i32");
    lanelift_build_return(b, &result, 1);

    lanelift_import import = {"twice", (lanelift_function)twice};
    lanelift_library *library;
    lanelift_function f;
    WORKS(lanelift_compile_built_functions(compiler, builders, 2, &import, 1, &library));
    lanelift_builder_free(builders[0]);
    lanelift_builder_free(builders[1]);
    WORKS(lanelift_library_function(library, "f", &f));
    assert(((int (*)(int, int))f)(10, 5) == 15 && ((int (*)(int, int))f)(10, -1) == 110);
    lanelift_library_free(library);
}

int main(int argc, char **argv) {
    static char spirv[1 << 16];
    assert(argc == 2 && strchr(lanelift_version(), '.') && !*lanelift_error_message());
    size_t bytes = fread(spirv, 1, sizeof spirv, fopen(argv[1], "rb"));

    lanelift_compiler *compiler;
    FAILS(lanelift_compiler_new("riscv64", &compiler), LANELIFT_UNSUPPORTED, "RISC-V");
    FAILS(lanelift_compiler_new(NULL, &compiler), LANELIFT_ARGUMENT, "`target` is null");
    FAILS(lanelift_compiler_new("host", NULL), LANELIFT_ARGUMENT, "`result` is null");
    WORKS(lanelift_compiler_new("host", &compiler));
    FAILS(lanelift_compiler_set(compiler, "fast", 1), LANELIFT_ARGUMENT, "no option `fast`");
    FAILS(lanelift_compiler_set(compiler, "cancellable", 2), LANELIFT_ARGUMENT, "cannot be 2");
    FAILS(lanelift_compiler_set(compiler, "subgroup_size", 3), LANELIFT_ARGUMENT, "3 invocations");
    FAILS(lanelift_compiler_set(compiler, "allocator", 3), LANELIFT_ARGUMENT, "use 0, 1 or 2");
    WORKS(lanelift_compiler_set(compiler, "fast_floats", 1));
    FAILS(lanelift_compiler_set(compiler, "strict_floats", 1), LANELIFT_ARGUMENT, "both strict and fast");
    WORKS(lanelift_compiler_set(compiler, "fast_floats", 0));
    WORKS(lanelift_compiler_set(compiler, "cancellable", 1));
    functions(compiler);
    traps(compiler);
    wgsl(compiler);
    arrays(compiler);
    images(compiler);
    shaders(compiler, spirv, bytes);
    built_kernels(compiler);
    built_functions(compiler);
    remarks_and_levels();

    lanelift_kernel *kernel;
    lanelift_constant width = {0, 16};
    FAILS(lanelift_compile_spirv(NULL, spirv, bytes, NULL, NULL, 0, &kernel), LANELIFT_ARGUMENT, "`compiler`");
    FAILS(lanelift_compile_spirv(compiler, spirv, 12, NULL, NULL, 0, &kernel), LANELIFT_INVALID, "");
    FAILS(lanelift_compile_spirv(compiler, spirv, bytes, "other", NULL, 0, &kernel), LANELIFT_ARGUMENT, "other");
    WORKS(lanelift_compile_spirv(compiler, spirv, bytes, "main", &width, 1, &kernel));
    WORKS(lanelift_compiler_set(compiler, "input_bytes", 100));
    FAILS(lanelift_compile_spirv(compiler, spirv, bytes, NULL, NULL, 0, &kernel), LANELIFT_LIMIT, "input_bytes");
    lanelift_compiler_free(compiler);
    kernel = reopened(kernel);
    const lanelift_kernel_info *info = lanelift_kernel_describe(kernel);
    assert(info->workgroup_size[0] == 16 && info->binding_count == 2 && info->push_bytes == 4 && !info->scratch_bytes);
    const lanelift_binding *second = lanelift_kernel_binding(kernel, 1);
    assert(second->binding == 1 && second->is_written && second->alignment == 4 && !strcmp(second->name, "Y"));
    assert(!lanelift_kernel_binding(kernel, 2) && !lanelift_kernel_describe(NULL));

    lanelift_executable *executable;
    WORKS(lanelift_kernel_load(kernel, &executable));
    lanelift_kernel_free(kernel);
    running(executable);
    lanelift_executable_free(executable);
    lanelift_executable_free(NULL);
    puts("the C interface works");
}
