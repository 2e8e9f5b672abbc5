// Allocates from .preinit_array and from a linked library's constructor, then
// grows and frees those blocks in main. Their contents must survive.
// plugin: linked
// peak: 12582912
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

extern char *library_block;

#ifdef PLUGIN
char *library_block;

__attribute__((constructor(101))) static void construct(void) {
  library_block = malloc(8 << 20);
  strcpy(library_block, "library");
}
#else
static char *zeroed, *grown;
static void *aligned;

static void before_everything(void) {
  free(NULL);
  CHECK(posix_memalign(&aligned, 4096, 100) == 0);
  zeroed = calloc(4, 1 << 20);
  grown = realloc(NULL, 16);
  strcpy(grown, "preinit");
}
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_everything;

int main(void) {
  CHECK(zeroed && zeroed[(4 << 20) - 1] == 0);
  CHECK((size_t)aligned % 4096 == 0 && malloc_usable_size(aligned) >= 100);
  CHECK((grown = realloc(grown, 5000)));
  printf("%s %s\n", grown, library_block);
  free(aligned);
  free(zeroed);
  free(grown);
  free(library_block);
}
#endif
