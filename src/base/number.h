/* Numbers as people read and type them, whatever the locale. */
#pragma once

#include "base/base.h"

/* Returned by value, so `number_bytes(n).text` is valid until the end of the statement. */
struct number {
  char text[32];
};

struct number number_count(int64_t count);            /* 1,567,990 */
struct number number_bytes(int64_t bytes);            /* 49.2 MiB */
struct number number_round_bytes(int64_t bytes);      /* 64 KiB: exact, for limits and settings */
struct number number_time(int64_t ns);                /* 12.4 s */
struct number number_percent(double ratio);           /* 23%, <1% */
struct number number_fixed(double value, int places); /* 0.125; at most 9 places */

/* Reads "64K", "64 KiB", "1.5g" or "2GB"; every suffix is a power of 1024. A comma is refused,
 * since it may be a decimal point or a separator. Returns where the size ends, or NULL. */
const char *number_scan_size(const char *text, int64_t *bytes);
/* The same for a whole string. */
bool number_parse_size(const char *text, int64_t *bytes);
