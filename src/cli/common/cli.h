/* What the commands share. */
#pragma once

#include "base/buffer.h"
#include "base/options.h"

/* memspy could not do what was asked: bad usage, or input that it cannot read. */
enum { EXIT_TROUBLE = 2 };

/* Prints "memspy: ..." as one line on stderr, safe for a terminal. */
PRINTF_LIKE(1) void cli_say(const char *format, ...);
/* While `to` is not NULL, cli_say adds its lines there instead, without the prefix. */
void cli_divert(struct buffer *to);
/* Prints like cli_say, always on stderr, and then exits with EXIT_TROUBLE. */
PRINTF_LIKE(1) _Noreturn void cli_fail(const char *format, ...);

/* An arena that ends the program when memory runs out. */
struct arena cli_arena(void);

/* The MEMSPY_ variables as they were at the first call, read as the library reads them. */
const struct options *cli_variables(void);
