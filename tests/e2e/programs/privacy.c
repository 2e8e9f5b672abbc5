/* What a capture must not hold, and where it must not be written. Link it with -rdynamic. */
#include <memspy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

/* The time of day is part of a capture's name. Stopping it lets a test know the name. */
int clock_gettime(clockid_t clock, struct timespec *now) {  // NOLINT(*parameter-name)
  *now = (struct timespec){.tv_nsec = 0xabc};
  return clock == CLOCK_REALTIME ? 0 : (int)syscall(SYS_clock_gettime, clock, now);
}

SCENARIO(secrets) {
  static char *blocks[16];
  const char *secret = getenv("PASSWORD");
  CHECK(secret);
  for (size_t i = 0, bytes = 64; i < 16; i++, bytes *= 2) {
    blocks[i] = malloc(bytes);
    for (size_t at = 0; at < bytes; at++) blocks[i][at] = secret[at % strlen(secret)];
    memspy_pool_alloc("pool", blocks[i], bytes);
    memspy_step();
  }
}

SCENARIO(grows) {
  CHECK(puts("ready") >= 0 && fflush(stdout) == 0 && getchar() == EOF);
  for (int i = 0; i < 2000; i++) {
    char name[16];
    (void)snprintf(name, sizeof name, "op%d", i);
    MEMSPY_SCOPE(name);
    free(malloc(1));
  }
}

SCENARIO(privileged) { printf("%lu\n", getauxval(AT_SECURE)); }
