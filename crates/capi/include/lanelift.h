/* Lanelift's C interface. It is generated from crates/capi/src; see docs/embedding.md.
 *
 * A function that can fail gives a status, leaves its results alone, and sets lanelift_error_message().
 * A null pointer is such a failure unless it is said to be allowed, or points to zero elements.
 * Any other pointer must be valid. Strings are UTF-8 and end in a null character.
 * Any number of threads may use an object through const pointers at once.
 * On bare metal, start with lanelift_start(). There are no threads, images or WGSL there. */

#ifndef LANELIFT_H
#define LANELIFT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The result of a call. Later releases may add codes.
typedef enum lanelift_status {
  // It worked.
  LANELIFT_OK = 0,
  // The input breaks the rules of its format.
  LANELIFT_INVALID = 1,
  // The input is valid, but needs something that Lanelift or the target lacks.
  LANELIFT_UNSUPPORTED = 2,
  // An option or argument is wrong.
  LANELIFT_ARGUMENT = 3,
  // The operating system refused memory, a thread or a file.
  LANELIFT_SYSTEM = 4,
  // Lanelift has a bug.
  LANELIFT_INTERNAL = 5,
  // A saved kernel was cut short or changed.
  LANELIFT_DAMAGED = 6,
  // Code needs something that the processor lacks.
  LANELIFT_WRONG_TARGET = 7,
  // A dispatch was cancelled.
  LANELIFT_CANCELLED = 8,
  // The input is past a limit.
  LANELIFT_LIMIT = 9,
  // The arena has no room. All that the call allocated is free again.
  LANELIFT_OUT_OF_MEMORY = 10,
} lanelift_status;

// The shape of an image, as a shader declares it.
typedef enum lanelift_dimension {
  LANELIFT_1D,
  LANELIFT_2D,
  LANELIFT_3D,
  // Six square layers, in the order +x, -x, +y, -y, +z, -z.
  LANELIFT_CUBE,
  // One row, with no layers or levels.
  LANELIFT_TEXEL_BUFFER,
} lanelift_dimension;

// A function or a kernel under construction. The functions `lanelift_build_*` append to it, and give no status:
// compiling reports the first misuse. Types are spelled as in IR text, and lists of them as in "i32, f32x8".
typedef struct lanelift_builder lanelift_builder;

// Compiles for one target with one set of options.
typedef struct lanelift_compiler lanelift_compiler;

// A kernel in executable memory.
typedef struct lanelift_executable lanelift_executable;

// One compiled entry point.
typedef struct lanelift_kernel lanelift_kernel;

// Functions in executable memory.
typedef struct lanelift_library lanelift_library;

// A SPIR-V module, with the constants to compile it for.
typedef struct lanelift_shader lanelift_shader;

// What bare-metal firmware lends to the library. All of it must last until `lanelift_start` is called again.
typedef struct lanelift_device {
  // The processor that runs this program, such as "cortex-m55". Code that needs more is refused.
  const char *target;
  // The only memory that the library allocates from. It may start anywhere.
  void *arena;
  // Its size.
  size_t arena_bytes;
  // Copies `code` to executable memory at a multiple of `alignment`, flushes the caches for it, and gives its
  // address, or null if there is no room. It must not call the library. If it is null, nothing can be loaded.
  void *(*install_code)(void *context, const void *code, size_t bytes, size_t alignment);
  // Takes back what `install_code` gave. It must not call the library, and may be null.
  void (*release_code)(void *context, void *code, size_t bytes);
  // What both are given.
  void *context;
} lanelift_device;

// How much of the arena is needed.
typedef struct lanelift_usage {
  // The bytes that objects hold now.
  size_t used_bytes;
  // The distance from its start to the furthest byte that was ever in use.
  size_t peak_bytes;
} lanelift_usage;

// A function's address. Cast it to the function's own type.
typedef void (*lanelift_function)(void);

// A function of the embedder's that generated code may call.
typedef struct lanelift_import {
  // Its name in the IR, without the `%`.
  const char *name;
  // Its address.
  lanelift_function function;
} lanelift_import;

// A value, block, variable or array of one builder. Several results of one call have consecutive ids. 0 is none.
typedef uint32_t lanelift_id;

// Where a branch goes.
typedef struct lanelift_edge {
  // The block.
  lanelift_id block;
  // A value for each of its parameters.
  const lanelift_id *args;
  // How many there are.
  size_t arg_count;
} lanelift_edge;

// The value of a specialisation constant.
typedef struct lanelift_constant {
  // Its `constant_id`.
  uint32_t id;
  // The bits of its value.
  uint64_t bits;
} lanelift_constant;

// The value of an `override` of WGSL.
typedef struct lanelift_override {
  // Its name, or its id in decimal.
  const char *key;
  // Its value, which is converted to its type.
  double value;
} lanelift_override;

// An image that a kernel uses. Each element of an array is one. Later releases may add fields at the end.
typedef struct lanelift_image_binding {
  // Its name in the source, which may be empty.
  const char *name;
  // Its descriptor set.
  uint32_t set;
  // Its number in that set.
  uint32_t binding;
  // Its index, if the binding is an array; otherwise 0.
  uint32_t element;
  // The `VkFormat` that the kernel was compiled for.
  uint32_t format;
  // The size of a texel.
  uint32_t texel_bytes;
  // Its memory must start at a multiple of this.
  uint32_t alignment;
  // Its shape.
  enum lanelift_dimension dimension;
  // Whether the shader names a layer, or one of several cubes.
  bool has_layers;
  // Whether the kernel may write to it.
  bool is_written;
  // Whether its format or the length of its array is a default.
  bool is_assumed;
  // For callers of the kernel ABI: where in the push constants the record of its layout is.
  uint32_t record_offset;
  // The size of that record.
  uint32_t record_bytes;
} lanelift_image_binding;

// A sampler that is compiled into a kernel. Each element of an array is one. Later releases may add fields at the end.
typedef struct lanelift_sampler_binding {
  // Its name in the source, which may be empty.
  const char *name;
  // Its descriptor set.
  uint32_t set;
  // Its number in that set.
  uint32_t binding;
  // Its index, if the binding is an array; otherwise 0.
  uint32_t element;
  // Its state, as `lanelift_compiler_set_samplers` takes it.
  const char *state;
  // Whether that is the default, since none was given.
  bool is_assumed;
} lanelift_sampler_binding;

// Memory that is lent to a kernel.
typedef struct lanelift_buffer {
  // The first byte, aligned as its binding says.
  void *data;
  // The size, at most 2040 MiB. `lanelift_executable_run` refuses more.
  size_t bytes;
} lanelift_buffer;

// Where a mip level lies. All three are bytes, and multiples of the size of a texel.
typedef struct lanelift_mip_level {
  // From the start of the image's memory to the level's first texel.
  size_t offset;
  // From one row to the next.
  size_t row_pitch;
  // From one layer, or one slice of a 3-D image, to the next.
  size_t slice_pitch;
} lanelift_mip_level;

// An image or a texel buffer that is lent to a kernel. Nothing is copied.
typedef struct lanelift_image {
  // Its memory.
  struct lanelift_buffer memory;
  // Its `VkFormat`, which must be the one that the kernel was compiled for.
  uint32_t format;
  // The width, height and depth of level 0. An axis that it lacks has 1. With a width of 0 it reads as zeros.
  uint32_t extent[3];
  // Its array layers: 1 if it has none, and 6 for each cube.
  uint32_t layers;
  // From 1 to 16.
  uint32_t level_count;
  // One for each level. Null means that they follow each other with no gaps.
  const struct lanelift_mip_level *levels;
} lanelift_image;

// Memory that is lent to a kernel at a binding.
typedef struct lanelift_bound_buffer {
  // Its descriptor set.
  uint32_t set;
  // Its number in that set.
  uint32_t binding;
  // The first byte, aligned as the binding says.
  const void *data;
  // The size, at most 2040 MiB.
  size_t bytes;
  // Whether the kernel may write to it. Otherwise a kernel that would is refused.
  bool is_writable;
  // Its index, if the binding is an array of buffers; otherwise 0.
  uint32_t element;
} lanelift_bound_buffer;

// What one dispatch works on. Fields that do not apply are zero.
typedef struct lanelift_job {
  // The buffers, in any order. Those that the kernel does not use are ignored.
  const struct lanelift_bound_buffer *buffers;
  // How many there are.
  size_t buffer_count;
  // The number of workgroups along x, y and z.
  uint32_t group_count[3];
  // The push constants, at any alignment.
  const void *push_constants;
  // Their size.
  size_t push_bytes;
  // If the kernel is cancellable, the dispatch stops soon after `lanelift_cancel` is given this word.
  const uint32_t *cancel;
  // The memory that the kernel may reach through addresses, in order. Their sets and bindings are ignored.
  const struct lanelift_bound_buffer *ranges;
  // How many there are.
  size_t range_count;
  // One for each image that `lanelift_kernel_image` describes. Bare metal has none.
  const struct lanelift_image *images;
  // How many there are.
  size_t image_count;
} lanelift_job;

// What a kernel needs of its caller. Later releases may add fields at the end.
typedef struct lanelift_kernel_info {
  // The invocations in a workgroup along x, y and z.
  uint32_t workgroup_size[3];
  // The invocations in a subgroup.
  uint32_t subgroup_size;
  // How many buffers it uses.
  size_t binding_count;
  // The size of its push constants.
  size_t push_bytes;
  // The scratch memory that each thread must supply through the kernel ABI.
  size_t scratch_bytes;
  // The most stack that it takes.
  size_t stack_bytes;
  // Its code must be placed at a multiple of this.
  size_t code_alignment;
  // What to add to the address of its code to call it. For Thumb code this is odd.
  size_t entry_offset;
  // Each range must start at a multiple of this. It is 0 unless the kernel follows addresses.
  uint32_t range_alignment;
  // Whether it may write through an address.
  bool writes_ranges;
  // How many images it uses.
  size_t image_count;
  // How many samplers are compiled into it.
  size_t sampler_count;
} lanelift_kernel_info;

// A buffer that a kernel uses. Later releases may add fields at the end.
typedef struct lanelift_binding {
  // Its name in the source, which may be empty.
  const char *name;
  // Its descriptor set.
  uint32_t set;
  // Its number in that set.
  uint32_t binding;
  // Its memory must start at a multiple of this.
  uint32_t alignment;
  // Whether the kernel may write to it.
  bool is_written;
  // Its index, if the binding is an array of buffers; otherwise 0.
  uint32_t element;
} lanelift_binding;

// A note that some of a kernel's code takes a slow path. Later releases may add fields at the end.
typedef struct lanelift_remark {
  // The operation and the reason.
  const char *text;
  // The line of the source, or 0 if none is known.
  uint32_t line;
  // Where SPIR-V gives no line, the offset of the instruction from the start of the module in words, or else 0.
  uint32_t word;
} lanelift_remark;

// Bytes that belong to a kernel.
typedef struct lanelift_bytes {
  // The first.
  const uint8_t *data;
  // How many there are.
  size_t size;
} lanelift_bytes;

// Where a byte of code came from.
typedef struct lanelift_location {
  // The name of its function, which does not end in a null character. It lives as long as the library.
  const char *function;
  // The length of that name.
  size_t function_bytes;
  // The line of the source, or 0 if none is known.
  uint32_t line;
} lanelift_location;

// Where in the input a failure is. A field that does not apply is 0.
typedef struct lanelift_place {
  // The line of IR text or WGSL, from 1.
  size_t line;
  // The column of that line in characters, from 1.
  size_t column;
  // The offset of a SPIR-V instruction from the start of the module, in words.
  uint32_t word;
  // The id of that instruction's result.
  uint32_t id;
} lanelift_place;

// The first argument of a kernel, for an embedder that calls it on threads of its own:
// `void kernel(const lanelift_dispatch *, uint32_t first, uint32_t end)` runs the workgroups from `first` to before
// `end`, numbered with x varying fastest. Such a caller must see that the float environment is the default one
// (round to nearest, no flushing, no traps), and that no buffer is larger than 2040 MiB.
typedef struct lanelift_dispatch {
  // One for each binding, then the memory of each image. If the kernel follows addresses, the next has a number of
  // ranges as its size, and those come after it.
  const struct lanelift_buffer *buffers;
  // The push constants, aligned to their widest scalar. The records of images follow them; see docs/images.md.
  const void *push_constants;
  // This thread's scratch memory, aligned to 128 bytes.
  void *scratch;
  // The number of workgroups along x, y and z.
  uint32_t group_count[3];
  // A cancellable kernel returns soon after this word stops being zero. No other reads this field.
  const uint32_t *cancel;
} lanelift_dispatch;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Only on bare metal, where it comes before any other call: lends the library its memory. Calling it again forgets
// every object, without releasing their code. There, calls must not overlap, except for `lanelift_cancel`.
enum lanelift_status lanelift_start(const struct lanelift_device *device);

// Only on bare metal: says how much of the arena is needed.
struct lanelift_usage lanelift_arena_usage(void);

// Only on bare metal: opens a saved kernel and loads it, for firmware that is to link no backend. The caller vouches
// for the bytes, and that the processor has `features`: its architecture and extensions, separated by spaces, in the
// words of docs/saved-kernels.md.
enum lanelift_status lanelift_executable_open(const void *saved,
                                              size_t bytes,
                                              const char *features,
                                              struct lanelift_executable **result);

// Compiles what `lanelift_builder_new_kernel` began.
enum lanelift_status lanelift_compile_built_kernel(const struct lanelift_compiler *compiler,
                                                   const struct lanelift_builder *builder,
                                                   struct lanelift_kernel **result);

// `lanelift_compile_text` for built functions, which call each other by name.
enum lanelift_status lanelift_compile_built_functions(const struct lanelift_compiler *compiler,
                                                      struct lanelift_builder *const *builders,
                                                      size_t builder_count,
                                                      const struct lanelift_import *imports,
                                                      size_t import_count,
                                                      struct lanelift_library **result);

// Frees a builder, or nothing if it is null. What was compiled from it stays valid.
void lanelift_builder_free(struct lanelift_builder *builder);

// Begins a function, in an entry block that has its parameters. It follows the target's C convention.
enum lanelift_status lanelift_builder_new_function(const char *name,
                                                   const char *param_types,
                                                   const char *result_types,
                                                   struct lanelift_builder **result);

// Appends an operation that has one result. It is spelled as in IR text without its operands: "iadd", "icmp slt",
// "builtin global_x", "load.f32x8 notrap +32".
lanelift_id lanelift_build_op(struct lanelift_builder *builder,
                              const char *operation,
                              const lanelift_id *operands,
                              size_t count);

// `lanelift_build_op` with `result_count` results: none for "store" or "trap user1", two for "uadd_overflow".
lanelift_id lanelift_build_inst(struct lanelift_builder *builder,
                                const char *operation,
                                const lanelift_id *operands,
                                size_t count,
                                size_t result_count);

// A constant with the low bits of `number` in each lane, which is an integer or a mask.
lanelift_id lanelift_build_int(struct lanelift_builder *builder, const char *type_name, int64_t number);

// A constant with the float nearest to `number` in each lane.
lanelift_id lanelift_build_float(struct lanelift_builder *builder, const char *type_name, double number);

// Sets the source line of further operations, for remarks and `lanelift_library_locate`.
void lanelift_build_line(struct lanelift_builder *builder, uint32_t line);

// Declares a variable, which may be assigned many times and starts as zero.
lanelift_id lanelift_build_variable(struct lanelift_builder *builder, const char *type_name);

// What a variable holds here.
lanelift_id lanelift_build_get(struct lanelift_builder *builder, lanelift_id variable);

// Assigns to a variable.
void lanelift_build_set(struct lanelift_builder *builder, lanelift_id variable, lanelift_id value);

// Adds a block with parameters of the given types, without switching to it.
lanelift_id lanelift_build_block(struct lanelift_builder *builder, const char *param_types);

// The block that operations go to. At first it is the entry.
lanelift_id lanelift_build_current_block(struct lanelift_builder *builder);

// Parameter number `index` of a block.
lanelift_id lanelift_build_param(struct lanelift_builder *builder, lanelift_id block, size_t index);

// Sends further operations to the end of `block`.
void lanelift_build_switch_to(struct lanelift_builder *builder, lanelift_id block);

// Ends the block with a jump.
void lanelift_build_jump(struct lanelift_builder *builder, struct lanelift_edge to);

// Ends the block with a jump to `then` if the integer `test` is not zero, and else to `otherwise`.
void lanelift_build_branch(struct lanelift_builder *builder,
                           lanelift_id test,
                           struct lanelift_edge then,
                           struct lanelift_edge otherwise);

// Ends the block with a jump to the entry of `table` at the `i32` `index`, or past its end to `otherwise`.
void lanelift_build_branch_table(struct lanelift_builder *builder,
                                 lanelift_id index,
                                 struct lanelift_edge otherwise,
                                 const struct lanelift_edge *table,
                                 size_t count);

// Ends the block with a return.
void lanelift_build_return(struct lanelift_builder *builder, const lanelift_id *operands, size_t count);

// Calls a function that is compiled with this one or imported, and gives its first result.
lanelift_id lanelift_build_call(struct lanelift_builder *builder,
                                const char *name,
                                const lanelift_id *operands,
                                size_t count,
                                const char *result_types);

// Calls the function at `address`, and gives its first result.
lanelift_id lanelift_build_call_indirect(struct lanelift_builder *builder,
                                         lanelift_id address,
                                         const lanelift_id *operands,
                                         size_t count,
                                         const char *result_types);

// The address of a function that `lanelift_build_call` could name, as an `i64`.
lanelift_id lanelift_build_function_address(struct lanelift_builder *builder, const char *name);

// The address of new memory in the function's frame, as an `i64`. `alignment` is a power of two up to 4096.
lanelift_id lanelift_build_stack_slot(struct lanelift_builder *builder, uint32_t bytes, uint32_t alignment);

// Begins one invocation of a kernel. It works on scalars, which the compiler spreads over the vector lanes, and reaches
// memory through arrays alone. `workgroup_size` holds three numbers.
enum lanelift_status lanelift_builder_new_kernel(const char *name,
                                                 const uint32_t *workgroup_size,
                                                 struct lanelift_builder **result);

// Declares the kernel's next buffer, as an array of scalars such as "u8" or "f32". The first is bound at 0:0.
lanelift_id lanelift_build_buffer(struct lanelift_builder *builder, const char *name, const char *type_name);

// Declares the kernel's next push constant, at the next multiple of its size, and reads it.
lanelift_id lanelift_build_push_constant(struct lanelift_builder *builder, const char *name, const char *type_name);

// Declares an array that a workgroup shares. It starts as zeros.
lanelift_id lanelift_build_shared_array(struct lanelift_builder *builder, const char *type_name, uint32_t length);

// Declares an array of one invocation. It starts with any content.
lanelift_id lanelift_build_private_array(struct lanelift_builder *builder, const char *type_name, uint32_t length);

// Declares a constant array, from a copy of its little-endian bytes.
lanelift_id lanelift_build_table(struct lanelift_builder *builder,
                                 const char *type_name,
                                 const void *data,
                                 size_t bytes);

// The number of an array's elements, as an `i32`.
lanelift_id lanelift_build_length(struct lanelift_builder *builder, lanelift_id array);

// Reads the element at the unsigned `i32` `index`. One out of range is zero.
lanelift_id lanelift_build_load(struct lanelift_builder *builder, lanelift_id array, lanelift_id index);

// Writes an element, unless it is out of range.
void lanelift_build_store(struct lanelift_builder *builder, lanelift_id array, lanelift_id index, lanelift_id value);

// Changes an element atomically, and gives what it held. `operation` is one such as "add" or "umax" with one operand,
// or "cas" with the expected value and the new one.
lanelift_id lanelift_build_atomic(struct lanelift_builder *builder,
                                  const char *operation,
                                  lanelift_id array,
                                  lanelift_id index,
                                  const lanelift_id *operands,
                                  size_t count);

// Makes a compiler for `target`, which is "host" or any other that the `lanelift` program takes.
enum lanelift_status lanelift_compiler_new(const char *target, struct lanelift_compiler **result);

// Sets an option. "bounds_checks" (on by default), "strict_floats", "fast_floats" and "cancellable" take 0 or 1.
// "level" takes 0 for fast code, 1 for a fast compile, or 2 for small code.
// "subgroup_size" takes a power of two from 4 to 128, or 0 for the target's choice.
// "allocator" takes 1 for regalloc2, 2 for the forward scan, or 0 for regalloc2 unless the function is very large.
// Each limit of docs/safety.md that has a name, such as "input_bytes" or "compile_bytes", is an option too.
enum lanelift_status lanelift_compiler_set(struct lanelift_compiler *compiler, const char *option, uint64_t value);

// Gives a length to the run-time sized array of buffers at a binding, in the kernels that are compiled from now on.
// The default is 16. Each element is a `lanelift_binding` of its own.
enum lanelift_status lanelift_compiler_set_array_length(struct lanelift_compiler *compiler,
                                                        uint32_t set,
                                                        uint32_t binding,
                                                        uint32_t length);

// Frees a compiler, or nothing if it is null. What it made stays valid.
void lanelift_compiler_free(struct lanelift_compiler *compiler);

// Compiles an entry point of a SPIR-V binary. A null `entry_point` means the only one, or else "main".
enum lanelift_status lanelift_compile_spirv(const struct lanelift_compiler *compiler,
                                            const void *spirv,
                                            size_t bytes,
                                            const char *entry_point,
                                            const struct lanelift_constant *constants,
                                            size_t constant_count,
                                            struct lanelift_kernel **result);

// Compiles an entry point of WGSL. A null `entry_point` means the only one, or else "main".
// A library that was built without the feature `wgsl` lacks this function.
enum lanelift_status lanelift_compile_wgsl(const struct lanelift_compiler *compiler,
                                           const char *text,
                                           const char *entry_point,
                                           const struct lanelift_override *overrides,
                                           size_t override_count,
                                           struct lanelift_kernel **result);

// Compiles every function in IR text for this processor, and loads them. `imports` gives those that they call but
// do not define.
enum lanelift_status lanelift_compile_text(const struct lanelift_compiler *compiler,
                                           const char *text,
                                           const struct lanelift_import *imports,
                                           size_t import_count,
                                           struct lanelift_library **result);

// Gives the `VkFormat` number of a format such as "rgba8unorm" or "R8G8B8A8_UNORM".
enum lanelift_status lanelift_format_named(const char *name, uint32_t *result);

// Gives formats to the image at a binding, in the kernels that are compiled from now on. Each is a name, perhaps with
// a swizzle: "rgba16float", "r8unorm,rrr1". An array takes one for each element, or repeats the last. With none, the
// image has the shader's format or a default again.
enum lanelift_status lanelift_compiler_set_formats(struct lanelift_compiler *compiler,
                                                   uint32_t set,
                                                   uint32_t binding,
                                                   const char *const *formats,
                                                   size_t count);

// Gives states to the sampler at a binding, as `lanelift_compiler_set_formats` gives formats. Each is spelled as in
// docs/images.md: "nearest,repeat". The default is "linear,clamp-to-edge".
enum lanelift_status lanelift_compiler_set_samplers(struct lanelift_compiler *compiler,
                                                    uint32_t set,
                                                    uint32_t binding,
                                                    const char *const *states,
                                                    size_t count);

// Describes image number `index`, for as long as the kernel lives. It gives null if there is none.
const struct lanelift_image_binding *lanelift_kernel_image(const struct lanelift_kernel *kernel, size_t index);

// Describes sampler number `index`, for as long as the kernel lives. It gives null if there is none.
const struct lanelift_sampler_binding *lanelift_kernel_sampler(const struct lanelift_kernel *kernel, size_t index);

// `lanelift_executable_run` for a kernel with images. `images` has one for each that `lanelift_kernel_image` describes.
enum lanelift_status lanelift_executable_run_with_images(const struct lanelift_executable *executable,
                                                         const struct lanelift_buffer *buffers,
                                                         size_t buffer_count,
                                                         const struct lanelift_image *images,
                                                         size_t image_count,
                                                         const void *push_constants,
                                                         size_t push_bytes,
                                                         const uint32_t *group_count,
                                                         size_t threads,
                                                         const uint32_t *cancel);

// Runs every workgroup on up to `threads` threads, the calling one included, and returns when all are done. The
// caller's float environment does not affect the results, and is left as it was.
enum lanelift_status lanelift_executable_dispatch(const struct lanelift_executable *executable,
                                                  const struct lanelift_job *job,
                                                  size_t threads);

// The workspace that `lanelift_executable_dispatch_in` needs for a job with this many buffers and ranges. It holds
// the scratch memory too. It gives 0 if `executable` is null.
size_t lanelift_executable_workspace_bytes(const struct lanelift_executable *executable,
                                           size_t buffer_count,
                                           size_t range_count);

// Runs every workgroup on the calling thread, which must have the kernel's `stack_bytes` to spare, and allocates
// nothing unless it fails. `workspace` may start anywhere. A kernel with images is refused.
enum lanelift_status lanelift_executable_dispatch_in(const struct lanelift_executable *executable,
                                                     const struct lanelift_job *job,
                                                     void *workspace,
                                                     size_t workspace_bytes);

// Describes a kernel, for as long as that lives. It gives null if `kernel` is null.
const struct lanelift_kernel_info *lanelift_kernel_describe(const struct lanelift_kernel *kernel);

// Describes buffer number `index`, for as long as the kernel lives. It gives null if there is none.
const struct lanelift_binding *lanelift_kernel_binding(const struct lanelift_kernel *kernel, size_t index);

// Gives remark number `index`, for as long as the kernel lives, or null if there is none. A saved kernel has none.
const struct lanelift_remark *lanelift_kernel_remark(const struct lanelift_kernel *kernel, size_t index);

// Gives a kernel's position-independent code, for an embedder that places it by itself.
enum lanelift_status lanelift_kernel_code(const struct lanelift_kernel *kernel, struct lanelift_bytes *result);

// Gives the bytes that `lanelift_kernel_open` reads.
enum lanelift_status lanelift_kernel_save(const struct lanelift_kernel *kernel, struct lanelift_bytes *result);

// Reads a saved kernel that is to run on `target`, without compiling. Any bytes are safe to open, but loading
// them runs whatever code they hold: the checksum finds accidents, not forgeries.
enum lanelift_status lanelift_kernel_open(const void *saved,
                                          size_t bytes,
                                          const char *target,
                                          struct lanelift_kernel **result);

// Frees a kernel, or nothing if it is null. What was loaded from it stays valid.
void lanelift_kernel_free(struct lanelift_kernel *kernel);

// Makes a kernel ready to run here. The caller vouches for one that was opened, or has no bounds checks.
enum lanelift_status lanelift_kernel_load(const struct lanelift_kernel *kernel, struct lanelift_executable **result);

// Runs every workgroup on up to `threads` threads, the calling one included, and returns when all are done.
//
// `buffers` has one for each binding in use, in order; `lanelift_executable_dispatch` binds by number instead.
// If the kernel follows addresses, any more are the ranges that those may reach.
// `group_count` holds three numbers. `cancel` may be null. Otherwise the kernel must be cancellable, and the
// dispatch stops soon after `lanelift_cancel` is given that word. The caller's float environment does not affect the
// results, and is left as it was.
enum lanelift_status lanelift_executable_run(const struct lanelift_executable *executable,
                                             const struct lanelift_buffer *buffers,
                                             size_t buffer_count,
                                             const void *push_constants,
                                             size_t push_bytes,
                                             const uint32_t *group_count,
                                             size_t threads,
                                             const uint32_t *cancel);

// The address by which a kernel knows the first byte of range number `range`, wherever that lies.
uint64_t lanelift_address_of(uint32_t range);

// Sets `word` to 1 atomically, unless it is null. Any thread or signal handler may call this.
void lanelift_cancel(uint32_t *word);

// The code of a kernel, whose one function is named "kernel". It belongs to `executable`, and is null if that is.
const struct lanelift_library *lanelift_executable_library(const struct lanelift_executable *executable);

// Frees a kernel's code, which no thread may be running, or nothing if `executable` is null.
void lanelift_executable_free(struct lanelift_executable *executable);

// Gives the address of a function, valid as long as the library. Call it in the default float environment. On
// AArch64 systems other than Linux and Windows, each thread that calls it must itself have asked for the address.
enum lanelift_status lanelift_library_function(const struct lanelift_library *library,
                                               const char *name,
                                               lanelift_function *result);

// Finds the function and the line that the byte at `address` belongs to. It fails if that is not in the library.
enum lanelift_status lanelift_library_locate(const struct lanelift_library *library,
                                             size_t address,
                                             struct lanelift_location *result);

// Why the instruction at `address` traps: 1 to 250 for `user1` to `user250`, then 251 `stk_ovf`, 252 `int_ovf`,
// 253 `heap_oob`, 254 `int_divz` and 255 `bad_toint`. It gives 0 if that is no trap, or if `library` is null.
// A signal handler may call this with the faulting program counter.
uint8_t lanelift_library_trap_code(const struct lanelift_library *library, size_t address);

// Appends each function's address, size and name to /tmp/perf-PID.map, where `perf report` finds them.
// Bare metal lacks this function.
enum lanelift_status lanelift_library_add_to_perf_map(const struct lanelift_library *library);

// Frees what `lanelift_compile_text` made, which no thread may be running, or nothing if `library` is null.
void lanelift_library_free(struct lanelift_library *library);

// Reads a SPIR-V binary, which need not outlast the call.
enum lanelift_status lanelift_shader_parse(const void *spirv, size_t bytes, struct lanelift_shader **result);

// Sets a specialisation constant. `key` is its name, or its id in decimal. `value` is converted to its type; an
// integer or a boolean must hold it exactly.
enum lanelift_status lanelift_shader_set_constant(struct lanelift_shader *shader, const char *key, double value);

// `lanelift_shader_set_constant` with the bits of the value.
enum lanelift_status lanelift_shader_set_constant_bits(struct lanelift_shader *shader, const char *key, uint64_t bits);

// Fixes the 32-bit word of the push constants at byte `offset`, so that what depends on it folds. A dispatch still
// gives the whole block, and must have the same value there.
enum lanelift_status lanelift_shader_fix_push_word(struct lanelift_shader *shader, uint32_t offset, uint32_t bits);

// Gives every constant its default again, and fixes no push constant.
enum lanelift_status lanelift_shader_reset(struct lanelift_shader *shader);

// Compiles an entry point with the constants that are set. A null `entry_point` means the only one, or else "main".
enum lanelift_status lanelift_compile_shader(const struct lanelift_compiler *compiler,
                                             const struct lanelift_shader *shader,
                                             const char *entry_point,
                                             struct lanelift_kernel **result);

// Frees a shader, or nothing if it is null. What was compiled from it stays valid.
void lanelift_shader_free(struct lanelift_shader *shader);

// The message of this thread's last failure. It is valid until the next failure on this thread.
const char *lanelift_error_message(void);

// The place of this thread's last failure, which is all zeros if it has none.
struct lanelift_place lanelift_error_place(void);

// The release, such as "0.1.0".
const char *lanelift_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LANELIFT_H */
