// Closes every descriptor above 2, reuses 3 to 255 for its own output, clears its
// environment and moves to a deleted directory. The output must hold only "ok".
// peak: 11534336
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

int main(void) {
  closefrom(3);
  for (int fd = 3; fd < 256; fd++) CHECK(dup(STDOUT_FILENO) == fd);
  CHECK(mkdir("gone", 0700) == 0 && chdir("gone") == 0 && rmdir("../gone") == 0);
  clearenv();
  for (int i = 0; i < 20000; i++) free(malloc(i % 4000));
  free(malloc(11 << 20));
  for (int fd = 3; fd < 256; fd++) CHECK(fcntl(fd, F_GETFD) == 0);
  puts("ok");
}
