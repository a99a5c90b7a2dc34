/* A Hexagon v66 with HVX, under the Linux system calls that `qemu-hexagon` offers. */
#include "board.h"

enum { WRITE = 64, EXIT = 93, PROTECT = 226 };

static void call_linux(int call, uintptr_t a, uintptr_t b, uintptr_t c) {
    register uintptr_t r6 __asm__("r6") = call, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r6), "r"(r1), "r"(r2) : "memory");
}

void print(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    call_linux(WRITE, 2, (uintptr_t)text, length);
}

void stop(int status) {
    for (;;) call_linux(EXIT, status, 0, 0);
}

void publish_code(void *code, size_t bytes) {
    enum { PAGE = 1 << 16, CACHE_LINE = 32, READ_WRITE_EXECUTE = 7 };
    uintptr_t start = (uintptr_t)code, end = start + bytes;
    call_linux(PROTECT, start & -PAGE, end - (start & -PAGE), READ_WRITE_EXECUTE);
    for (uintptr_t line = start & -CACHE_LINE; line < end; line += CACHE_LINE) __asm__ volatile("dccleana(%0)" ::"r"(line));
    __asm__ volatile("barrier");
    for (uintptr_t line = start & -CACHE_LINE; line < end; line += CACHE_LINE) __asm__ volatile("icinva(%0)" ::"r"(line));
    __asm__ volatile("isync");
}

void _start(void) { stop(main()); }
