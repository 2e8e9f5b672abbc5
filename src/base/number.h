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

/* The one grammar of sizes: "64K", "64 KiB", "1.5g", "+2GB", "1e9", "1_000_000", "100 bytes", with
 * the digits and blanks of any script. Every prefix up to P is a power of 1024, and the result is
 * the nearest whole number of bytes. Returns NULL, or why `text` is no size: a static phrase to
 * follow "... is not a size: ". `bytes` is then unchanged. Safe inside the watched program. */
const char *number_size_fault(const char *text, int64_t *bytes);
/* The same for the size at the start of `text`, which is moved past it. */
const char *number_scan_size(const char **text, int64_t *bytes);
/* The fault of a size that holds a comma. */
extern const char number_comma_fault[];
