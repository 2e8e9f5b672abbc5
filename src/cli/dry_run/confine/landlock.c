#include "cli/dry_run/confine/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/common/filter.h"
#include "cli/dry_run/confine/kept.h"
#include "cli/dry_run/confine/store.h"

/* Headers before Linux 6.2 lack these. The first version of Landlock is of no use, since it forbids
 * every rename from one folder to another. */
enum { REFER = 1 << 13, TRUNCATE = 1 << 14, VERSION_WITH_REFER = 2, VERSION_WITH_TRUNCATE = 3 };

static int ruleset = -1;

static bool allow(const char *path, uint64_t rights) {
  struct landlock_path_beneath_attr rule = {rights, open(path, O_PATH)};
  if (rule.parent_fd < 0) return false;
  syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  close(rule.parent_fd);
  return true;
}

void landlock_prepare(void) {
  if (!filter_spares(SYS_landlock_create_ruleset, 0, 0)) return;
  long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
  if (version < VERSION_WITH_REFER) return;
  uint64_t write = LANDLOCK_ACCESS_FS_WRITE_FILE | (version < VERSION_WITH_TRUNCATE ? 0 : TRUNCATE);
  uint64_t all = write | REFER | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |
                 LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |
                 LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |
                 LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
                 LANDLOCK_ACCESS_FS_MAKE_SYM;
  ruleset = (int)syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0);
  if (ruleset < 0) return;
  allow(store_folder(), all);
  allow(store_shared_folder(), all);
  char path[PATH_MAX];
  for (size_t i = 0; kept_folder(i); i++)
    for (path_print(path, "%s", kept_folder(i)); !allow(path, all) && path[1];) path_up(path);
  static const char *const files[] = {"/dev/null",    "/dev/zero", "/dev/full",   "/dev/random",
                                      "/dev/urandom", "/dev/tty",  "/dev/ptmx",   "/dev/pts",
                                      "/dev/console", "/proc",     "/dev/stdout", "/dev/stderr"};
  for (size_t i = 0; i < COUNT_OF(files); i++) allow(files[i], write);
}

bool landlock_enforce(void) {
  return ruleset < 0 || syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}
