// Loads and unloads a library whose blocks outlive it, while one thread allocates
// inside dl_iterate_phdr and another outside. Nothing may block or be lost.
// plugin: dlopen
// peak: 13107200
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

#ifdef PLUGIN
static void *state;
__attribute__((constructor)) static void construct(void) { state = malloc(500); }
__attribute__((destructor)) static void destruct(void) { free(state); }
char *make_block(void) { return strcpy(malloc(64 << 10), "plugin"); }
#else
enum { ROUNDS = 200 };
static atomic_bool stop;

static int visit(struct dl_phdr_info *info, size_t size, void *unused) {
  (void)unused;
  free(realloc(strdup(info->dlpi_name), 100 * size));
  return 0;
}

static void *walk(void *unused) {
  for (; !stop; usleep(10)) dl_iterate_phdr(visit, NULL);
  return unused;
}

static void *churn(void *unused) {
  for (unsigned i = 0; !stop; i++) free(malloc(i % 9000));
  return unused;
}

int main(void) {
  pthread_t walker, churner;
  CHECK(pthread_create(&walker, NULL, walk, NULL) == 0);
  CHECK(pthread_create(&churner, NULL, churn, NULL) == 0);
  char *blocks[ROUNDS];
  for (int i = 0; i < ROUNDS; i++) {
    void *library = dlopen(PLUGIN_PATH, RTLD_NOW);
    CHECK(library);
    char *(*make_block)(void) = dlsym(library, "make_block");
    blocks[i] = make_block();
    CHECK(dlclose(library) == 0);
  }
  stop = 1;
  pthread_join(walker, NULL);
  pthread_join(churner, NULL);
  CHECK(dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_NOLOAD) == NULL);
  for (int i = 0; i < ROUNDS; i++) CHECK(strcmp(blocks[i], "plugin") == 0);
  puts("ok");
}
#endif
