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

/* What Unicode calls white space, and the separators that Python adds to it. */
static bool is_blank(uint32_t code) {
  return (code >= '\t' && code <= '\r') || (code >= 0x1C && code <= ' ') || code == 0x85 ||
         code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 ||
         code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

char utf8_next_plain(const char **text) {
  enum { KELVIN_SIGN = 0x212A, FULL_WIDTH_OFFSET = 0xFEE0 };
  /* Each script's zero in Unicode 17. The other nine digits follow it. */
  static const uint32_t zeros[] = {
      0x0660,  0x06F0,  0x07C0,  0x0966,  0x09E6,  0x0A66,  0x0AE6,  0x0B66,  0x0BE6,  0x0C66,
      0x0CE6,  0x0D66,  0x0DE6,  0x0E50,  0x0ED0,  0x0F20,  0x1040,  0x1090,  0x17E0,  0x1810,
      0x1946,  0x19D0,  0x1A80,  0x1A90,  0x1B50,  0x1BB0,  0x1C40,  0x1C50,  0xA620,  0xA8D0,
      0xA900,  0xA9D0,  0xA9F0,  0xAA50,  0xABF0,  0xFF10,  0x104A0, 0x10D30, 0x10D40, 0x11066,
      0x110F0, 0x11136, 0x111D0, 0x112F0, 0x11450, 0x114D0, 0x11650, 0x116C0, 0x116D0, 0x116DA,
      0x11730, 0x118E0, 0x11950, 0x11BF0, 0x11C50, 0x11D50, 0x11DA0, 0x11DE0, 0x11F50, 0x16130,
      0x16A60, 0x16AC0, 0x16B50, 0x16D70, 0x1CCF0, 0x1D7CE, 0x1D7D8, 0x1D7E2, 0x1D7EC, 0x1D7F6,
      0x1E140, 0x1E2F0, 0x1E4F0, 0x1E5F1, 0x1E950, 0x1FBF0};
  if (!**text) return 0;
  uint32_t code;
  size_t length = decode(*text, &code);
  *text += GREATER(length, 1);
  if (!length) return '?';
  if (is_blank(code)) return ' ';
  if (code == KELVIN_SIGN) return 'k';
  if (code > FULL_WIDTH_OFFSET + ' ' && code <= FULL_WIDTH_OFFSET + '~') code -= FULL_WIDTH_OFFSET;
  if (code < 0x80) return (char)(code >= 'A' && code <= 'Z' ? code | 0x20 : code);
  for (size_t i = 0; i < COUNT_OF(zeros); i++)
    if (code - zeros[i] < 10) return (char)('0' + code - zeros[i]);
  return '?';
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
