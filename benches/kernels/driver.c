/* Calls `kernel`, whoever compiled it, on the job that workloads.py writes to standard input, and writes
 * the last buffer to standard output. Hosted, it prints the fastest repeat's time; freestanding, it
 * runs under QEMU's user mode, where the emulator's trace does the counting. */
#include "abi.h"

struct job {
    uint32_t repeats, groups[3], buffer_count, buffer_bytes[8], push[128];
};

#if __STDC_HOSTED__
#include <stdio.h>
#include <time.h>
#include <unistd.h>
#else
static long linux_call(long number, long a, long b, long c) {
#ifdef __hexagon__
    register long nr __asm__("r6") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(nr), "r"(r1), "r"(r2) : "memory");
#elif defined(__aarch64__)
    register long nr __asm__("x8") = number, r0 __asm__("x0") = a, r1 __asm__("x1") = b, r2 __asm__("x2") = c;
    __asm__ volatile("svc #0" : "+r"(r0) : "r"(nr), "r"(r1), "r"(r2) : "memory");
#else
    register long nr __asm__("r7") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
    __asm__ volatile("svc #0" : "+r"(r0) : "r"(nr), "r"(r1), "r"(r2) : "memory");
#endif
    return r0;
}
#ifdef __arm__
enum { READ = 3, WRITE = 4, EXIT = 1 };
#else
enum { READ = 63, WRITE = 64, EXIT = 93 };
#endif
#define read(fd, p, n) linux_call(READ, fd, (long)(p), n)
#define write(fd, p, n) linux_call(WRITE, fd, (long)(p), n)
int main(void);
void _start(void) { linux_call(EXIT, main(), 0, 0); }
#endif

static _Alignas(128) char arena[16 << 20], scratch[1 << 20];
static struct job job;
static struct lanelift_buffer buffers[8];

static int transfer(int fd, char *p, size_t bytes) {
    for (long done; bytes; p += done, bytes -= done)
        if ((done = fd ? write(fd, p, bytes) : read(fd, p, bytes)) <= 0) return 1;
    return 0;
}

int main(void) {
    if (transfer(0, (char *)&job, sizeof job)) return 1;
    char *next = arena;
    for (uint32_t i = 0; i < job.buffer_count; i++) {
        buffers[i] = (struct lanelift_buffer){next, job.buffer_bytes[i]};
        if (transfer(0, next, job.buffer_bytes[i])) return 1;
        next += (job.buffer_bytes[i] + 127 & ~127u) + 384; /* aligned, and off each other's cache sets */
    }
    struct lanelift_dispatch d = {buffers, job.push, scratch, {job.groups[0], job.groups[1], job.groups[2]}};
    uint32_t groups = job.groups[0] * job.groups[1] * job.groups[2];
#if __STDC_HOSTED__
    double best = 1e30;
    for (uint32_t i = 0; i < job.repeats; i++) {
        struct timespec a, b;
        clock_gettime(CLOCK_MONOTONIC, &a);
        kernel(&d, 0, groups);
        clock_gettime(CLOCK_MONOTONIC, &b);
        double us = (b.tv_sec - a.tv_sec) * 1e6 + (b.tv_nsec - a.tv_nsec) / 1e3;
        if (us < best) best = us;
    }
    fprintf(stderr, "%f\n", best);
#else
    for (uint32_t i = 0; i < job.repeats; i++) kernel(&d, 0, groups);
#endif
    struct lanelift_buffer out = buffers[job.buffer_count - 1];
    return transfer(1, out.data, out.bytes);
}
