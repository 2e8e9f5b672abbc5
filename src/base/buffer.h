/* Text that grows in an arena. */
#pragma once

#include <stdarg.h>

#include "base/arena.h"

struct buffer {
  struct arena *arena;
  char *text; /* ends with a NUL; NULL until something is added */
  size_t length, capacity;
};

void buffer_add(struct buffer *buffer, const char *text, size_t length);
void buffer_puts(struct buffer *buffer, const char *text);
/* Floating-point conversions follow the program's locale: use base/number.h for those. */
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);

PRINTF_LIKE(2) char *arena_printf(struct arena *arena, const char *format, ...);
