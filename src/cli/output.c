#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"

static bool write_and_close(FILE *to, const void *data, size_t bytes) {
  if (!to) return false;
  bool written = fwrite(data, 1, bytes, to) == bytes;
  return fclose(to) == 0 && written;
}

/* The draft's name ends differently, so that nothing that watches the folder reads it. */
static bool replace(const char *path, mode_t mode, const void *data, size_t bytes) {
  char target[PATH_MAX], draft[PATH_MAX + 8];
  if (realpath(path, target)) path = target; /* a link keeps pointing at the result */
  (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
  int fd = mkstemp(draft);
  if (fd < 0) return false;
  if (fchmod(fd, mode) == 0 && write_and_close(fdopen(fd, "w"), data, bytes) &&
      rename(draft, path) == 0)
    return true;
  int error = errno;
  unlink(draft);
  errno = error;
  return false;
}

void output_write(const char *path, const void *data, size_t bytes) {
  (void)signal(SIGXFSZ, SIG_IGN);
  if (!path || strcmp(path, "-") == 0) {
    if (fwrite(data, 1, bytes, stdout) != bytes || fflush(stdout) != 0)
      cli_fail("cannot write the output: %s", strerror(errno));
    return;
  }
  mode_t mask = umask(0);
  umask(mask);
  struct stat status = {.st_mode = S_IFREG | (0666 & ~mask)};
  stat(path, &status);
  if (S_ISREG(status.st_mode) ? !replace(path, status.st_mode & 0777, data, bytes)
                              : !write_and_close(fopen(path, "w"), data, bytes))
    cli_fail("cannot write %s: %s", path, strerror(errno));
}
