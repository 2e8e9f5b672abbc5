// A forked child waits for its parent to exit, then allocates three times as
// much. The child must finish, and none of its memory is the parent's.
// peak: 16777216
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

int main(void) {
  int parent_alive[2];
  CHECK(pipe(parent_alive) == 0);
  void *block = malloc(16 << 20);
  pid_t child = fork();
  CHECK(block && child >= 0);
  if (child == 0) {
    char byte;
    close(parent_alive[1]);
    CHECK(read(parent_alive[0], &byte, 1) == 0);
    CHECK((block = realloc(block, 48 << 20)));
    puts("child");
  }
  free(block);
}
