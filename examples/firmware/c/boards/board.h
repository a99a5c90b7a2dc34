/* What the programs need of a board. */
#ifndef BOARD_H
#define BOARD_H

#include <lanelift.h>

/* Lends the library an arena and the board's code memory. */
void start_lanelift(void *arena, size_t bytes);
/* The bytes of code memory that are taken. */
size_t code_bytes_in_use(void);
/* Ends the program with the library's message, unless `status` is LANELIFT_OK. */
void check(lanelift_status status);
/* Prints `label: number` on a line. */
void report(const char *label, uint64_t number);
[[noreturn]] void fail(const char *reason);

/* Each board has its own of these. */
void print(const char *text);
[[noreturn]] void stop(int status);
/* Makes code that was just written fit to execute. */
void publish_code(void *code, size_t bytes);
/* Processor cycles since reset. Only the AN547 counts them. */
uint64_t cycles(void);

int main(void);

#endif
