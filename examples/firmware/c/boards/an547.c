/* The Cortex-M55 of Arm's AN547 board. The console is the debugger's, through semihosting. */
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_VALUE REGISTER(0xe000e018)
#define CPACR REGISTER(0xe000ed88)

enum { SYSTICK_PERIOD = 1 << 24 };

/* an547.ld places these. */
extern uint32_t stack_limit[], stack_top[], bss_end[], data_start[], data_end[], data_in_flash[];

static void semihost(uint32_t operation, const void *argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

void print(const char *text) {
    enum { WRITE_STRING = 0x04 };
    semihost(WRITE_STRING, text);
}

void stop(int status) {
    enum { EXIT = 0x20, APPLICATION_ENDED = 0x20026 };
    for (;;) semihost(EXIT, (const int[]){APPLICATION_ENDED, status});
}

static void finish_stores_and_refill_pipeline(void) { __asm__ volatile("dsb\n isb" ::: "memory"); }

/* SRAM may be executed, and the caches are off. */
void publish_code(void *, size_t) { finish_stores_and_refill_pipeline(); }

static volatile uint32_t systick_periods;

static void systick(void) { systick_periods++; }

uint64_t cycles(void) {
    uint32_t periods, value;
    /* The interrupt comes as the value reaches zero, so zero could belong to either period. */
    do periods = systick_periods, value = SYSTICK_VALUE;
    while (value == 0 || periods != systick_periods);
    return (uint64_t)(periods + 1) * SYSTICK_PERIOD - value;
}

/* A bug in the library ends here too, as an undefined instruction. */
static void fault(void) { fail("the processor faulted"); }

/* It is apart from `reset`, since it may use the vector unit. */
[[gnu::noinline]] static void start(void) {
    enum { ENABLE = 1, INTERRUPT = 2, PROCESSOR_CLOCK = 4 };
    for (uint32_t *word = stack_top; word < bss_end; word++) *word = 0;
    for (uint32_t *word = data_start; word < data_end; word++) *word = data_in_flash[word - data_start];
    SYSTICK_RELOAD = SYSTICK_PERIOD - 1;
    SYSTICK_VALUE = 0;
    SYSTICK_CONTROL = ENABLE | INTERRUPT | PROCESSOR_CLOCK;
    stop(main());
}

void reset(void) {
    enum { FLOAT_AND_VECTOR_UNIT = 0xf00000 };
    /* From here on the processor faults if the stack overflows. */
    __asm__ volatile("msr msplim, %0" ::"r"(stack_limit));
    CPACR = FLOAT_AND_VECTOR_UNIT;
    finish_stores_and_refill_pipeline();
    start();
}

[[gnu::used, gnu::section(".vectors")]] static void (*const vectors[15])(void) = {reset, [1 ... 13] = fault, systick};
