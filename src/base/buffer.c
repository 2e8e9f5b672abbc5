#include "base/buffer.h"

#include <stdio.h>
#include <string.h>

/* Adds `length` bytes for the caller to fill. */
static char *extend(struct buffer *buffer, size_t length) {
  if (buffer->length + length >= buffer->capacity) {
    buffer->capacity = GREATER(2 * buffer->capacity, buffer->length + length + 1);
    char *larger = arena_alloc(buffer->arena, buffer->capacity, 1);
    buffer->text = buffer->text ? memcpy(larger, buffer->text, buffer->length) : larger;
  }
  buffer->length += length;
  buffer->text[buffer->length] = 0;
  return buffer->text + buffer->length - length;
}

void buffer_add(struct buffer *buffer, const char *text, size_t length) {
  memcpy(extend(buffer, length), text, length);
}

void buffer_puts(struct buffer *buffer, const char *text) {
  buffer_add(buffer, text, strlen(text));
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  char *end = extend(buffer, 0);
  size_t room = buffer->capacity - buffer->length;
  int needed = vsnprintf(end, room, format, arguments);
  size_t length = (size_t)GREATER(needed, 0);
  end = extend(buffer, length);
  if (length >= room) (void)vsnprintf(end, length + 1, format, again);
  va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(buffer, format, arguments);
  va_end(arguments);
}

char *arena_printf(struct arena *arena, const char *format, ...) {
  struct buffer buffer = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&buffer, format, arguments);
  va_end(arguments);
  return buffer.text;
}
