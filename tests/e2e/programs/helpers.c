// helpers CASE: starts a crowd of helpers, and then a child that does what the case says.
// Helper number N holds 1000 + N bytes.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { CROWD = 60, AT_ONCE = 6 };

static void *volatile held;

static void start(char *self, const char *role, int bytes) {
  char text[16];
  snprintf(text, sizeof text, "%d", bytes);
  if (fork() == 0) _exit(execl(self, self, role, text, NULL));
}

static int act(const char *role, size_t bytes) {
  if (strstr(role, "no_exec")) CHECK(execl("/missing", "missing", NULL) < 0);
  held = malloc(bytes);
  if (strstr(role, "kill")) raise(SIGKILL);
  return 7;
}

int main(int argc, char **argv) {
  if (argc > 2) return act(argv[1], strtoul(argv[2], NULL, 10));
  for (int i = 0; i < CROWD; i++) {
    start(argv[0], "helper", 1000 + i);
    if (i >= AT_ONCE) wait(NULL);
  }
  while (wait(NULL) > 0) continue;
  start(argv[0], argv[1], strcmp(argv[1], "large") ? 5000 : 20 << 20);
  wait(NULL);
  return 0;
}
