#include "base/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const char *const byte_units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};

PRINTF_LIKE(1) static struct number print(const char *format, ...) {
  struct number number;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(number.text, sizeof number.text, format, arguments);
  va_end(arguments);
  return number;
}

struct number number_count(int64_t count) {
  if (count > -1000 && count < 1000) return print("%d", (int)count);
  int last = (int)(count % 1000);
  return print("%s,%03d", number_count(count / 1000).text, GREATER(last, -last));
}

struct number number_fixed(double value, int places) {
  uint64_t scale = 1;
  for (int i = 0; i < places; i++) scale *= 10;
  double magnitude = (value < 0 ? -value : value) * (double)scale + 0.5;
  uint64_t scaled = magnitude < 1e19 ? (uint64_t)magnitude : UINT64_MAX;
  const char *sign = value < 0 && scaled ? "-" : "";
  if (places == 0) return print("%s%" PRIu64, sign, scaled);
  return print("%s%" PRIu64 ".%0*" PRIu64, sign, scaled / scale, places, scaled % scale);
}

static struct number scaled(int64_t value, double step, const char *const *units, size_t count) {
  double shown = (double)value;
  size_t unit = 0;
  for (; unit + 1 < count && GREATER(shown, -shown) >= step - 0.05; unit++) shown /= step;
  return print("%s %s", number_fixed(shown, unit ? 1 : 0).text, units[unit]);
}

struct number number_bytes(int64_t bytes) {
  return scaled(bytes, 1024, byte_units, COUNT_OF(byte_units));
}

struct number number_round_bytes(int64_t bytes) {
  size_t unit = 0;
  for (; bytes && bytes % 1024 == 0; bytes /= 1024) unit++;
  return print("%s %s", number_count(bytes).text, byte_units[unit]);
}

struct number number_time(int64_t ns) {
  static const char *const units[] = {"ns", "us", "ms", "s"};
  return scaled(ns, 1000, units, COUNT_OF(units));
}

struct number number_percent(double ratio) {
  if (ratio > 0 && ratio < 0.005) return print("<1%%");
  return print("%s%%", number_fixed(100 * ratio, 0).text);
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c, char lower) { return (c | 0x20) == lower; }

const char *number_scan_size(const char *text, int64_t *bytes) {
  text += strspn(text, " \t");
  if (!is_digit(text[*text == '.'])) return NULL;
  int64_t whole = 0;
  for (; is_digit(*text); text++)
    if (__builtin_mul_overflow(whole, 10, &whole) ||
        __builtin_add_overflow(whole, *text - '0', &whole))
      return NULL;
  double fraction = 0, weight = 1;
  if (*text == '.')
    while (is_digit(*++text)) fraction += (*text - '0') * (weight /= 10);

  const char *suffix = text + strspn(text, " \t");
  int64_t unit = 1;
  for (int i = 0; i < 4; i++)
    if (is_letter(*suffix, "kmgt"[i])) unit = KIB << 10 * i;
  if (unit > 1) text = suffix += 1 + is_letter(suffix[1], 'i');
  if (is_letter(*suffix, 'b')) text = suffix + 1;

  if ((unit == 1 && fraction > 0) || __builtin_mul_overflow(whole, unit, &whole) ||
      __builtin_add_overflow(whole, (int64_t)(fraction * (double)unit + 0.5), bytes))
    return NULL;
  return text;
}

bool number_parse_size(const char *text, int64_t *bytes) {
  const char *end = number_scan_size(text, bytes);
  return end && !end[strspn(end, " \t\r\n")];
}
