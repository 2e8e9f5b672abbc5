#include "base/utf8.h"

#include <string.h>

#include "base/buffer.h"

static bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

/* The length of the valid character at `text`, or 0. */
static size_t decode(const char *text, uint32_t *code) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  unsigned char lead = (unsigned char)*text;
  *code = lead;
  if (lead < 0x80) return 1;
  if (lead < 0xC0 || lead >= 0xF8) return 0;
  size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  *code &= 0x7FU >> length;
  for (size_t i = 1; i < length; i++) {
    if (!is_continuation(text[i])) return 0;
    *code = *code << 6 | (text[i] & 0x3F);
  }
  bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
  return *code < smallest[length] || *code > 0x10FFFF || surrogate ? 0 : length;
}

size_t utf8_cut(const char *text, size_t limit) {
  size_t length = strnlen(text, limit);
  for (size_t back = 0; back <= LESSER(length, 3); back++)
    if (!is_continuation(text[length - back])) return length - back;
  return length;
}

/* Control characters, line separators and the marks that reorder text. */
static bool is_command(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

static const char *spell_out(struct arena *arena, const char *text, bool commands_too) {
  struct buffer out = {.arena = arena};
  const char *copied = text;
  for (const char *at = text; *at;) {
    uint32_t code;
    size_t length = decode(at, &code);
    if (length && !(commands_too && is_command(code))) {
      at += length;
      continue;
    }
    buffer_add(&out, copied, (size_t)(at - copied));
    if (length > 1) {
      buffer_printf(&out, "\\u%04x", code);
    } else {
      buffer_printf(&out, "\\x%02x", (unsigned char)*at);
    }
    copied = at += GREATER(length, 1);
  }
  if (copied == text) return text;
  buffer_puts(&out, copied);
  return out.text;
}

const char *utf8_valid(struct arena *arena, const char *text) {
  return spell_out(arena, text, false);
}

const char *utf8_printable(struct arena *arena, const char *text) {
  return spell_out(arena, text, true);
}

/* Steps over one character and gives its columns. wcwidth would need the program's locale, so
 * this knows only the large East Asian and emoji blocks. */
static size_t step(const char **text) {
  static const uint32_t wide[][2] = {{0x1100, 0x115F},   {0x2E80, 0xA4CF},  {0xAC00, 0xD7A3},
                                     {0xF900, 0xFAFF},   {0xFE30, 0xFE6F},  {0xFF00, 0xFF60},
                                     {0x1F300, 0x1FAFF}, {0x20000, 0x3FFFD}};
  uint32_t code;
  size_t length = decode(*text, &code);
  *text += GREATER(length, 1);
  for (size_t i = 0; i < COUNT_OF(wide) && code >= wide[i][0]; i++)
    if (code <= wide[i][1]) return 2;
  return 1;
}

size_t utf8_width(const char *text) {
  size_t width = 0;
  while (*text) width += step(&text);
  return width;
}

const char *utf8_fit(struct arena *arena, const char *text, size_t columns) {
  text = utf8_printable(arena, text);
  size_t rest = utf8_width(text), head = 0;
  if (rest <= columns) return text;
  const char *at = text;
  while (head + 3 < columns / 3) head += step(&at); /* the end of a path says the most */
  int head_bytes = (int)(at - text);
  for (rest -= head; *at && head + 3 + rest > columns;) rest -= step(&at);
  return arena_printf(arena, "%.*s...%s", head_bytes, text, at);
}
