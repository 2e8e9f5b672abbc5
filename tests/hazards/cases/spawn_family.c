// Starts children with vfork, posix_spawn, system and popen, then reaches its
// heap peak. Each child's status and output must arrive unchanged.
// peak: 25165824
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static int exit_code(pid_t child) {
  int status;
  CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

static int run_with_vfork(const char *path, char **args) {
  pid_t child = vfork();
  if (child == 0) {
    execv(path, args);
    _exit(127);
  }
  return exit_code(child);
}

int main(void) {
  char *args[] = {"sh", "-c", "exit 5", NULL};
  CHECK(run_with_vfork("/bin/sh", args) == 5);
  CHECK(run_with_vfork("./no_such_program", args) == 127);

  pid_t child;
  CHECK(posix_spawn(&child, "/bin/sh", NULL, NULL, args, environ) == 0 && exit_code(child) == 5);
  CHECK(WEXITSTATUS(system("exit 6")) == 6);

  char line[64];
  FILE *output = popen("echo hello | cat", "r");
  CHECK(output && fgets(line, sizeof line, output) && strcmp(line, "hello\n") == 0);
  CHECK(fgetc(output) == EOF && pclose(output) == 0);

  free(malloc(24 << 20));
  puts("ok");
}
