// _Fork runs no fork handlers. Its child must still keep out of the parent's figures.
// peak: 12582912
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

int main(void) {
  void *inherited = malloc(8 << 20);
  pid_t child = _Fork();
  CHECK(inherited && child >= 0);
  if (child == 0) {
    free(inherited);
    _exit(malloc(64 << 20) ? 0 : 1);
  }
  int status;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
  free(malloc(4 << 20));
  puts("ok");
}
