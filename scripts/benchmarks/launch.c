/* launch [NAME=VALUE...] COMMAND...: like env, then prints the wall ns and peak resident bytes.
 * A child's peak starts at its parent's size, so the parent has to be smaller than Python. */
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../../tests/workloads/workload.h"

extern char **environ;

int main(int argc, char **argv) {
  char **command = argv + 1;
  for (; *command && strchr(*command, '='); command++) putenv(*command);
  if (argc < 2 || !*command) errx(2, "usage: launch [NAME=VALUE...] COMMAND...");
  pid_t child;
  int status;
  struct rusage usage;
  double start_ns = now_ns(CLOCK_MONOTONIC);
  if (posix_spawnp(&child, *command, NULL, NULL, command, environ)) errx(1, "no %s", *command);
  if (wait4(child, &status, 0, &usage) != child) err(1, "wait4");
  printf("\n%.0f %ld\n", now_ns(CLOCK_MONOTONIC) - start_ns, usage.ru_maxrss * 1024);
  return status != 0;
}
