// Replaces itself four times, surviving a failed exec before each. The stages
// hold the same amount in turn, and the last one must set the exit status.
// ends: 9
// peak: 10485760
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char **argv) {
  int stage = argc > 1 ? atoi(argv[1]) : 0;
  CHECK(execl("./no_such_program", "none", NULL) == -1 && errno == ENOENT);
  CHECK(malloc(10 << 20));
  dprintf(STDOUT_FILENO, "stage %d\n", stage);
  if (stage == 4) return 9;
  char next[] = {(char)('1' + stage), 0};
  execl(argv[0], argv[0], next, NULL);
  err(1, "exec");
}
