#include "cli/common/output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/format.h"
#include "cli/common/cli.h"

static const char *name;
static char target[PATH_MAX], draft[PATH_MAX + 8]; /* `draft` is empty unless it exists */

static void fail(void) { cli_fail("cannot write %s: %s", name, strerror(errno)); }

static struct file_id {
  dev_t device;
  ino_t inode;
} * inputs;
static size_t input_count;

static bool is_input(const struct stat *file) {
  for (size_t i = 0; i < input_count; i++)
    if (inputs[i].device == file->st_dev && inputs[i].inode == file->st_ino) return true;
  return false;
}

void output_protect(const char *path) {
  static struct arena arena;
  if (!inputs) arena = cli_arena();
  struct stat file;
  if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(path, &file)) == 0)
    *ARENA_APPEND(&arena, inputs, input_count) = (struct file_id){file.st_dev, file.st_ino};
}

/* With its file left out, -o takes the first of the captures that follow it. */
static void refuse_to_replace(const char *path, const struct stat *file) {
  if (is_input(file)) cli_fail("-o %s would overwrite an input; name another file", path);
  char start[sizeof CAPTURE_MAGIC_START];
  sys_read_file(path, start, sizeof start);
  if (strcmp(start, CAPTURE_MAGIC_START) == 0)
    cli_fail("-o %s would overwrite what a run recorded; name another file", path);
}

static void drop_draft(void) {
  if (*draft) unlink(draft);
}

/* The draft's name ends differently, so that nothing that watches the folder reads it. */
static FILE *open_draft(const char *path, mode_t mode) {
  /* A link keeps pointing at the result. */
  if (!realpath(path, target)) (void)snprintf(target, sizeof target, "%s", path);
  (void)snprintf(draft, sizeof draft, "%s.XXXXXX", target);
  int fd = mkstemp(draft);
  if (fd < 0) return NULL;
  (void)atexit(drop_draft);
  return fchmod(fd, mode) == 0 ? fdopen(fd, "w") : NULL;
}

FILE *output_open(const char *path) {
  (void)signal(SIGXFSZ, SIG_IGN);
  name = "the output";
  if (!path || strcmp(path, "-") == 0) return stdout;
  name = path;
  mode_t mask = umask(0);
  umask(mask);
  struct stat status = {.st_mode = S_IFREG | (0666 & ~mask)};
  if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) refuse_to_replace(path, &status);
  FILE *to = S_ISREG(status.st_mode) ? open_draft(path, status.st_mode & 0777) : fopen(path, "w");
  if (!to) fail();
  return to;
}

void output_close(FILE *to) {
  if (ferror(to) || (to == stdout ? fflush(to) : fclose(to)) != 0) fail();
  if (*draft && rename(draft, target) != 0) fail();
  *draft = 0;
}

void output_write(const char *path, const void *data, size_t bytes) {
  FILE *to = output_open(path);
  (void)fwrite(data, 1, bytes, to);
  output_close(to);
}
