#include "cli/common/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/common/cli.h"

static char folder[PATH_MAX];

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

void scratch_remove(void) {
  if (*folder) nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  *folder = '\0';
}

const char *scratch_folder(void) {
  if (*folder) return folder;
  const char *parent = getenv("TMPDIR");
  (void)snprintf(folder, sizeof folder, "%s/memspy-XXXXXX", parent && *parent ? parent : "/tmp");
  if (!mkdtemp(folder)) cli_fail("cannot make %s: %s", folder, strerror(errno));
  (void)atexit(scratch_remove);
  return folder;
}
