#include "cli/dry_run/confine/summary.h"

#include <ftw.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/dry_run/confine/account.h"
#include "cli/dry_run/confine/store.h"

static struct {
  int64_t count, bytes, largest_bytes;
  char example[PATH_MAX];
} written, removed;

/* From the working folder, if it lies there. */
static const char *shorten(const char *path) {
  char here[PATH_MAX];
  const char *rest = getcwd(here, sizeof here) ? path_below(path, here) : NULL;
  return rest && *rest ? rest + 1 : path;
}

static int count_written(const char *copy, const struct stat *status, int type, struct FTW *walk) {
  (void)walk;
  /* Nobody asked for Python's compiled modules, and nobody will miss them. */
  if (type != FTW_F || !S_ISREG(status->st_mode) || strstr(copy, "/__pycache__/")) return 0;
  written.bytes += status->st_size;
  if (written.count++ && status->st_size <= written.largest_bytes) return 0;
  written.largest_bytes = status->st_size;
  path_print(written.example, "%s", copy);
  store_strip(written.example);
  return 0;
}

static void count_removed(const void *node, VISIT visit, int depth) {
  (void)depth;
  const char *path = *(const char *const *)node;
  char copy[PATH_MAX];
  struct stat status;
  if ((visit != postorder && visit != leaf) || !store_locate(path, copy) || !lstat(copy, &status))
    return;
  if (!removed.count++) path_print(removed.example, "%s", path);
}

void summary_write(void) {
  nftw(store_folder(), count_written, 16, FTW_PHYS);
  twalk(store_hidden()->root, count_removed);
  if (written.count == 1) {
    account_note("thrown away: what the job wrote to %s (%s)", shorten(written.example),
                 number_bytes(written.bytes).text);
  } else if (written.count) {
    account_note("thrown away: what the job wrote to %s and %s more (%s in all)",
                 shorten(written.example), number_count(written.count - 1).text,
                 number_bytes(written.bytes).text);
  }
  if (removed.count == 1) {
    account_note("still there: %s, which the job removed or renamed", shorten(removed.example));
  } else if (removed.count) {
    account_note("still there: %s and %s more, which the job removed or renamed",
                 shorten(removed.example), number_count(removed.count - 1).text);
  }
}
