// Builds and selects a locale with a decimal comma and digit grouping. Numbers
// must print that way in main and still in a linked library's destructor.
// plugin: linked
// peak: 1572864
#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "check.h"

void print_number(void);

#ifdef PLUGIN
__attribute__((destructor)) void print_number(void) {
  char text[32];
  snprintf(text, sizeof text, "%'.1f", 1234.5);
  puts(text);
  CHECK(strcmp(text, "1.234,5") == 0);
}
#else
// A compiled glibc LC_NUMERIC file, so that no locale needs to be installed.
static const struct {
  uint32_t magic, count, offsets[6];
  char point[4], separator[4], grouping[4];
  uint32_t wide_point, wide_separator;
  char codeset[16];
} numeric = {0x20031114, 6, {32, 36, 40, 44, 48, 52}, ",", ".", "\3", ',', '.', "ANSI_X3.4-1968"};

int main(void) {
  CHECK(mkdir("comma", 0700) == 0);
  FILE *file = fopen("comma/LC_NUMERIC", "w");
  CHECK(file && fwrite(&numeric, sizeof numeric, 1, file) == 1 && fclose(file) == 0);
  CHECK(setenv("LOCPATH", ".", 1) == 0 && setlocale(LC_NUMERIC, "comma"));
  free(malloc(3 << 19));
  print_number();
}
#endif
