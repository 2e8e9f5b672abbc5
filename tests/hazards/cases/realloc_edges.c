// Resizes from NULL, to zero, down, up and beyond what can be had. A resize to
// zero must free the block, and a failed one must leave it live and unchanged.
// peak: 31457280
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static volatile size_t too_much = PTRDIFF_MAX;

int main(void) {
  void *empty = malloc(0), *also_empty = realloc(NULL, 0);
  CHECK(empty && also_empty && empty != also_empty);
  free(empty);
  free(also_empty);
  for (int i = 0; i < 8; i++) CHECK(realloc(malloc(8 << 20), 0) == NULL);

  char *block = strcpy(realloc(NULL, 12 << 20), "kept");
  CHECK((block = realloc(block, 16)));
  CHECK((block = reallocarray(block, 10, 1 << 20)));
  char *refused = realloc(block, too_much);
  if (refused) errx(1, "an impossible resize succeeded");
  CHECK(errno == ENOMEM);

  void *other = calloc(20, 1 << 20);
  CHECK(other && strcmp(block, "kept") == 0);
  free(other);
  free(block);
  puts("ok");
}
