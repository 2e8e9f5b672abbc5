// A forked child frees what it inherited and allocates far more, while its parent waits and then
// adds to its own heap. The parent's peak shows that the child changed none of its figures.
// peak: 12582912
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

int main(void) {
  void *inherited = malloc(8 << 20);
  pid_t child = fork();
  CHECK(inherited && child >= 0);
  if (child == 0) {
    free(inherited);
    free(malloc(64 << 20));
    exit(0);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  free(malloc(4 << 20));
  puts("ok");
}
