/* Preloaded into memspy, it reads as if on another host, $SECONDS_LATER from now. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int gethostname(char *name, size_t capacity) { return snprintf(name, capacity, "other-pod") < 0; }

int clock_gettime(clockid_t clock, struct timespec *now) {
  int result = ((__typeof__(clock_gettime) *)dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
  const char *later = getenv("SECONDS_LATER");
  if (clock == CLOCK_REALTIME && later) now->tv_sec += strtol(later, NULL, 10);
  return result;
}
