#include "base/number.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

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

/* A size. It is read in decimal digits and binary fixed point, so no float rounds it. */

enum {
  FRACTION_BITS = 56, /* enough to round a fraction of a PiB; as many decimal places decide them */
  WHOLE_DIGITS = 19,  /* of INT64_MAX */
  MAX_EXPONENT = 1000,
};

static const char NOT_A_SIZE[] = "write a number and a unit, as in 512M, 1.5G or 2 GiB";
static const char TOO_LARGE[] = "the largest size is just below 8,192 PiB";
static const char PART_OF_A_BYTE[] = "a fraction needs a unit, as in 1.5G";
const char number_comma_fault[] =
    "a comma is ambiguous, since it may mark decimals or thousands; write it as in 1.5G or 1500M";

/* 0.digits times ten to the power of `point`. The first digit is not zero. */
struct decimal {
  uint8_t digits[WHOLE_DIGITS + FRACTION_BITS];
  int64_t count, point;
};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* Steps over `word`, which is in lower case, if it comes next. */
static bool take(const char **text, const char *word) {
  const char *at = *text;
  for (; *word; word++)
    if (utf8_next_plain(&at) != *word) return false;
  *text = at;
  return true;
}

/* Steps over a digit and gives its value, or -1. */
static int take_digit(const char **text) {
  const char *at = *text;
  char c = utf8_next_plain(&at);
  if (!is_digit(c)) return -1;
  *text = at;
  return c - '0';
}

static bool digit_follows(const char *text) { return take_digit(&text) >= 0; }

static const char *skip_blanks(const char *text) {
  while (take(&text, " ")) continue;
  return text;
}

/* Returns whether there were any. An underscore may stand between two. */
static bool take_digits(const char **text, struct decimal *number, bool before_point) {
  const char *start = *text;
  for (int digit; (digit = take_digit(text)) >= 0;) {
    bool is_leading_zero = !digit && !number->count;
    number->point += before_point - is_leading_zero;
    if (!is_leading_zero && number->count < (int64_t)sizeof number->digits)
      number->digits[number->count++] = (uint8_t)digit;
    const char *at = *text;
    if (take(&at, "_") && digit_follows(at)) *text = at;
  }
  return *text != start;
}

static int64_t take_exponent(const char **text) {
  const char *at = *text;
  if (!take(&at, "e")) return 0;
  bool is_negative = !take(&at, "+") && take(&at, "-");
  if (!digit_follows(at)) return 0;
  int64_t exponent = 0;
  for (int digit; (digit = take_digit(&at)) >= 0;)
    exponent = LESSER(10 * exponent + digit, MAX_EXPONENT);
  *text = at;
  return is_negative ? -exponent : exponent;
}

/* Gives the unit as a power of two. */
static int take_unit(const char **text) {
  static const char *const prefixes[] = {"k", "m", "g", "t", "p"};
  const char *start = skip_blanks(*text), *at = start;
  int bits = 0;
  for (int i = 0; i < (int)COUNT_OF(prefixes) && !bits; i++)
    if (take(&at, prefixes[i])) bits = 10 * (i + 1);
  if (bits) take(&at, "i");
  if (take(&at, "b") && take(&at, "yte")) take(&at, "s");
  if (at != start) *text = at;
  return bits;
}

static uint8_t digit_at(const struct decimal *number, int64_t index) {
  return index >= 0 && index < number->count ? number->digits[index] : 0;
}

/* The nearest whole number of bytes. Returns why there is none, or NULL. */
static const char *to_bytes(const struct decimal *number, int unit_bits, int64_t *bytes) {
  const int64_t one = (int64_t)1 << FRACTION_BITS;
  int64_t whole = 0, fraction = 0;
  for (int64_t i = 0; i < number->point; i++)
    if (__builtin_mul_overflow(whole, 10, &whole) ||
        __builtin_add_overflow(whole, digit_at(number, i), &whole))
      return TOO_LARGE;
  for (int64_t i = number->point + FRACTION_BITS; i-- > number->point;)
    fraction = (digit_at(number, i) * one + fraction) / 10;

  /* 1.5 has lost its unit, while a number that no double can tell from a whole one is whole. */
  if (!unit_bits && LESSER(fraction, one - fraction) >> (FRACTION_BITS - 53) > whole)
    return PART_OF_A_BYTE;
  int64_t halves = fraction >> (FRACTION_BITS - unit_bits - 1);
  if (__builtin_mul_overflow(whole, (int64_t)1 << unit_bits, &whole) ||
      __builtin_add_overflow(whole, (halves + 1) / 2, &whole))
    return TOO_LARGE;
  *bytes = whole;
  return NULL;
}

const char *number_scan_size(const char **text, int64_t *bytes) {
  const char *at = skip_blanks(*text);
  struct decimal number = {0};
  take(&at, "+");
  bool has_digits = take_digits(&at, &number, true);
  if (take(&at, ".")) has_digits |= take_digits(&at, &number, false);
  if (!has_digits) return NOT_A_SIZE;
  number.point += take_exponent(&at);
  int unit_bits = take_unit(&at);
  *text = at;
  return to_bytes(&number, unit_bits, bytes);
}

const char *number_size_fault(const char *text, int64_t *bytes) {
  for (const char *at = text; *at;)
    if (utf8_next_plain(&at) == ',') return number_comma_fault;
  int64_t scanned = 0;
  const char *fault = number_scan_size(&text, &scanned);
  if (*skip_blanks(text)) return NOT_A_SIZE;
  if (!fault) *bytes = scanned;
  return fault;
}
