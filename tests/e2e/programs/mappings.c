/* Calls of the mmap family, in units of 64 KiB, which every page size divides. */
#include <errno.h>
#include <fcntl.h>
#include <memspy.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { UNIT = 64 << 10, BOTH = PROT_READ | PROT_WRITE, ANON = MAP_PRIVATE | MAP_ANONYMOUS };

static char *map(const char *op, char *at, size_t units, int protection) {
  MEMSPY_SCOPE(op);
  char *start = mmap(at, units * UNIT, protection, ANON | (at ? MAP_FIXED : 0), -1, 0);
  CHECK(start != MAP_FAILED);
  return start;
}

SCENARIO(partial) {
  char *start = map("a", NULL, 10, BOTH);
  munmap(start, UNIT);
  munmap(start + 9 * UNIT, UNIT);
  munmap(start + 4 * UNIT, 2 * UNIT);
}

SCENARIO(fixed) {
  char *start = map("a", NULL, 10, BOTH);
  map("b", start + 6 * UNIT, 4, BOTH);
  map("c", start, 1, PROT_NONE);
  int fd = open("/proc/self/exe", O_RDONLY);
  CHECK(mmap64(start + UNIT, UNIT, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) != MAP_FAILED);
}

SCENARIO(reserved) {
  char *start = map("reserve", NULL, 100000, PROT_NONE);
  MEMSPY_SCOPE("a");
  mprotect(start, 4 * UNIT, BOTH);
  mprotect(start, 2 * UNIT, PROT_READ);
  mprotect(start + 3 * UNIT, 2 * UNIT, PROT_NONE);
}

SCENARIO(remap) {
  char *start = map("a", NULL, 4, BOTH), *target = map("c", NULL, 2, BOTH);
  MEMSPY_SCOPE("b");
  start[0] = 7;
  start = mremap(start, 4 * UNIT, 12 * UNIT, MREMAP_MAYMOVE);
  CHECK(mremap(start, 2 * UNIT, 2 * UNIT, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
  CHECK(target[0] == 7);
}

SCENARIO(errors) {
  char *start = map("a", NULL, 4, BOTH);
  MEMSPY_SCOPE("a");
  CHECK(munmap(start + 1, UNIT) == -1 && errno == EINVAL);
  CHECK(mprotect(start + 1, UNIT, PROT_NONE) == -1 && errno == EINVAL);
  CHECK(mremap(start, UNIT, 2 * UNIT, 0) == MAP_FAILED && errno == ENOMEM);
  CHECK(mmap(NULL, 0, BOTH, ANON, -1, 0) == MAP_FAILED && errno == EINVAL);
  CHECK(mmap(NULL, (size_t)1 << 60, PROT_NONE, ANON, -1, 0) == MAP_FAILED);
  CHECK(mmap(NULL, (size_t)1 << 60, BOTH, ANON, -1, 0) == MAP_FAILED && errno == ENOMEM);
  errno = EDOM;
  CHECK(munmap(start, UNIT - 1) == 0 && errno == EDOM);
}

SCENARIO(forked) {
  char *start = map("a", NULL, 4, BOTH);
  if (fork() == 0) {
    munmap(start, UNIT);
    _exit(memspy_report("child.json"));
  }
  CHECK(wait(NULL) > 0);
}

/* The threads keep taking each other's addresses. */
static void *cycle(void *unused) {
  for (int i = 0; i < 3000; i++) {
    char *start = map("a", NULL, 1, BOTH);
    if (i % 100) munmap(start, UNIT);
  }
  return unused;
}

SCENARIO(threads) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, cycle, NULL) == 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

SCENARIO(with_heap) {
  for (int i = 0; i < 8; i++) CHECK(malloc(40 << 20));
  map("a", NULL, 4, BOTH);
}
