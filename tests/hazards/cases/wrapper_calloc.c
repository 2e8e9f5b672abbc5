// Another preloaded wrapper forwards malloc and builds its calloc on the public malloc, so one
// request can pass through the hooks twice. Its block must be counted once.
// plugin: preload
// peak: 10485760
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#ifdef PLUGIN
int wrapped_callocs;

void *malloc(size_t size) {
  static void *(*next)(size_t);
  if (!next) next = dlsym(RTLD_NEXT, "malloc");
  return next(size);
}

void *calloc(size_t count, size_t size) {
  void *(*volatile public_malloc)(size_t) = malloc;
  void *block = public_malloc(count * size);
  wrapped_callocs++;
  return block ? memset(block, 0, count * size) : NULL;
}
#else
int main(void) {
  const int *wrapped_callocs = dlsym(RTLD_DEFAULT, "wrapped_callocs");
  CHECK(wrapped_callocs);
  int before = *wrapped_callocs;
  for (int round = 0; round < 3; round++) {
    char *block = calloc(10, 1 << 20);
    CHECK(block && block[12345] == 0);
    free(block);
  }
  printf("%d wrapped\n", *wrapped_callocs - before);
}
#endif
