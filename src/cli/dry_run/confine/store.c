#include "cli/dry_run/confine/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/common/cli.h"
#include "cli/dry_run/confine/space.h"

#define SHARED "/dev/shm"
/* Nothing lies below a device, so the kernel can never follow a stand-in to the real file. */
#define STAND_IN "/dev/null/memspy"

static char folder[PATH_MAX], tree[PATH_MAX], shared_tree[PATH_MAX], shared[PATH_MAX];
static struct path_set hidden;

static bool make_temporary(char made[PATH_MAX], const char *parent) {
  char absolute[PATH_MAX];
  if (realpath(parent, absolute) && path_join(made, absolute, "memspy-XXXXXX") && mkdtemp(made))
    return true;
  *made = '\0';
  return false;
}

void store_open(void) {
  const char *parent = getenv("TMPDIR");
  if (!parent || !*parent) parent = "/tmp";
  if (!make_temporary(folder, parent) || !path_join(tree, folder, "files") || mkdir(tree, 0700))
    cli_fail("cannot make a scratch folder in %s: %s", parent, strerror(errno));
  char above[PATH_MAX];
  if (realpath(SHARED, shared) && make_temporary(shared_tree, shared)) {
    path_print(above, "%s", shared);
    path_up(above);
    store_mirror(above);
  }
  /* Only a folder that is in the copy has its listing corrected, which leaves ours out. */
  path_print(above, "%s", folder);
  path_up(above);
  store_mirror(above);
}

static bool is_dots(const char *name) { return !strcmp(name, ".") || !strcmp(name, ".."); }

/* Unlike nftw, this gets into folders that the job has made unreadable. */
static void remove_tree(int parent, const char *name) {
  if (unlinkat(parent, name, 0) == 0 || errno != EISDIR) return;
  fchmodat(parent, name, 0700, 0);
  int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  DIR *entries = fd < 0 ? NULL : fdopendir(fd);
  if (!entries) return;
  for (struct dirent *entry; (entry = readdir(entries));)
    if (!is_dots(entry->d_name)) remove_tree(fd, entry->d_name);
  closedir(entries);
  unlinkat(parent, name, AT_REMOVEDIR);
}

void store_remove(void) {
  remove_tree(AT_FDCWD, folder);
  remove_tree(AT_FDCWD, shared_tree);
}

const char *store_folder(void) { return folder; }

const char *store_shared_folder(void) { return shared_tree; }

bool store_locate(const char *path, char copy[PATH_MAX]) {
  const char *rest = *shared_tree ? path_below(path, shared) : NULL;
  return path_print(copy, "%s%s", rest ? shared_tree : tree, rest ? rest : path_below(path, "/"));
}

bool store_strip(char path[PATH_MAX]) {
  const char *rest = path_below(path, tree), *top = rest && !*rest ? "/" : "";
  if (!rest && (rest = path_below(path, shared_tree))) top = shared;
  if (!rest) return false;
  memmove(path + strlen(top), rest, strlen(rest) + 1);
  memcpy(path, top, strlen(top));  // NOLINT(bugprone-not-null-terminated-result)
  return true;
}

bool store_hides(const char *path) { return path_set_has(&hidden, path); }

const struct path_set *store_hidden(void) { return &hidden; }

const char *store_stands_for(const char *target) { return path_below(target, STAND_IN); }

static char *sought;

static int take_if_sought(const char *copy, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)walk;
  char target[PATH_MAX];
  const char *real =
      type == FTW_SL && path_read_link(copy, target) ? store_stands_for(target) : NULL;
  return real && strcmp(real, sought) == 0 && path_print(sought, "%s", copy) && store_strip(sought);
}

void store_follow_rename(char path[PATH_MAX]) {
  sought = path;
  if (store_hides(path) && nftw(tree, take_if_sought, 16, FTW_PHYS) <= 0)
    nftw(shared_tree, take_if_sought, 16, FTW_PHYS);
  sought = NULL;
}

static int mirror_above(const char *path) {
  char above[PATH_MAX];
  path_print(above, "%s", path);
  path_up(above);
  return store_mirror(above);
}

/* Each of these is best effort: only root can give a file away, for one. */
static void copy_attributes(const char *real, const struct stat *status, const char *copy) {
  static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
  ssize_t length = llistxattr(real, names, sizeof names);
  for (const char *name = names; name < names + length; name += strlen(name) + 1) {
    ssize_t bytes = lgetxattr(real, name, value, sizeof value);
    if (bytes >= 0 && strncmp(name, "user.", 5) == 0) lsetxattr(copy, name, value, bytes, 0);
  }
  bool is_same_owner = lchown(copy, status->st_uid, status->st_gid) == 0;
  mode_t mode = status->st_mode & (ACCESSPERMS | S_ISVTX);
  if (S_ISDIR(status->st_mode)) mode |= S_IRWXU;
  /* As its owner, the job keeps the rights that it had through a group. */
  if (!is_same_owner && access(real, W_OK) == 0) mode |= S_IRUSR | S_IWUSR;
  if (!S_ISLNK(status->st_mode)) chmod(copy, mode);
  utimensat(AT_FDCWD, copy, (struct timespec[]){status->st_atim, status->st_mtim},
            AT_SYMLINK_NOFOLLOW);
}

int store_mirror(const char *path) {
  char copy[PATH_MAX];
  struct stat status;
  if (!store_locate(path, copy)) return errno;
  if (lstat(copy, &status) == 0) return S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
  int error = path[1] ? mirror_above(path) : ENOENT;
  if (error) return error;
  if (lstat(path, &status) != 0 || mkdir(copy, 0700) != 0) return errno;
  copy_attributes(path, &status, copy);
  return 0;
}

static int adopt_entries(const char *path) {
  int error = store_mirror(path);
  if (error) return error;
  DIR *entries = opendir(path);
  if (!entries) return errno;
  char child[PATH_MAX];
  for (struct dirent *entry; !error && (entry = readdir(entries));)
    if (!is_dots(entry->d_name))
      error = path_join(child, path, entry->d_name) ? store_adopt(child) : errno;
  closedir(entries);
  return error;
}

static int adopt_file(const char *path, const struct stat *status) {
  char copy[PATH_MAX], target[PATH_MAX];
  int error = mirror_above(path);
  if (error) return error;
  bool is_link = S_ISLNK(status->st_mode);
  if (!(is_link ? path_read_link(path, target) : path_print(target, STAND_IN "%s", path)) ||
      !store_locate(path, copy))
    return errno;
  if (symlink(target, copy) != 0) return errno == EEXIST ? 0 : errno;
  if (is_link) copy_attributes(path, status, copy);
  return 0;
}

int store_adopt(const char *path) {
  struct stat status;
  if (store_hides(path)) return 0;
  if (strcmp(path, folder) == 0 || strcmp(path, shared) == 0) return EBUSY;
  if (lstat(path, &status) != 0) return errno;
  int error = S_ISDIR(status.st_mode) ? adopt_entries(path) : adopt_file(path, &status);
  if (!error) path_set_add(&hidden, path);
  return error;
}

int store_copy(const char *path, const char *real, bool with_contents) {
  char copy[PATH_MAX], draft[PATH_MAX];
  struct stat status;
  int error = mirror_above(path);
  if (error) return error;
  if (!store_locate(path, copy) || lstat(real, &status) != 0 ||
      !path_join(draft, path_below(copy, shared_tree) ? shared_tree : folder, ".memspy-draft"))
    return errno;
  int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (fd < 0) return errno;
  error = with_contents ? space_copy(real, fd) : 0;
  close(fd);
  copy_attributes(real, &status, draft);
  if (!error && rename(draft, copy) != 0) error = errno;
  if (error) {
    unlink(draft);
  } else if (strcmp(path, real) == 0) {
    path_set_add(&hidden, path);
  }
  return error;
}
