/* What the boards share. */
#include "board.h"

/* Code is stacked here. Only the latest piece can be taken back, which is enough for these programs. */
static alignas(4096) uint8_t code_memory[64 << 10];
static size_t code_end;

static void *install_code(void *, const void *code, size_t bytes, size_t alignment) {
    size_t start = (code_end + alignment - 1) / alignment * alignment;
    if (start > sizeof code_memory || bytes > sizeof code_memory - start) return nullptr;
    code_end = start + bytes;
    __builtin_memcpy(code_memory + start, code, bytes);
    publish_code(code_memory + start, bytes);
    return code_memory + start;
}

static void release_code(void *, void *code, size_t bytes) {
    if ((uint8_t *)code + bytes == code_memory + code_end) code_end -= bytes;
}

size_t code_bytes_in_use(void) { return code_end; }

void start_lanelift(void *arena, size_t bytes) {
    check(lanelift_start(&(lanelift_device){
        .target = BOARD_TARGET,
        .arena = arena,
        .arena_bytes = bytes,
        .install_code = install_code,
        .release_code = release_code,
    }));
}

void check(lanelift_status status) {
    if (status != LANELIFT_OK) fail(lanelift_error_message());
}

void fail(const char *reason) {
    print("error: ");
    print(reason);
    print("\n");
    stop(1);
}

void report(const char *label, uint64_t number) {
    char text[24] = {[22] = '\n'}, *first = text + 22;
    do *--first = '0' + number % 10;
    while (number /= 10);
    print(label);
    print(": ");
    print(first);
}
