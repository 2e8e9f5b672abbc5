/* The calls that name a file. One that could change it never reaches the kernel with the job's own
 * path: it gets a path from the view, or an answer. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "cli/dry_run/confine/account.h"
#include "cli/dry_run/confine/rules.h"
#include "cli/dry_run/confine/store.h"
#include "cli/dry_run/confine/view.h"

static int find_at(struct call *call, uint8_t fd_at, uint8_t path_at, int flags,
                   struct place *place) {
  char path[PATH_MAX] = "";
  int fd = fd_at ? (int)rule_argument(call, fd_at) : AT_FDCWD;
  uint64_t address = rule_argument(call, path_at);
  place->is_diverted = false;
  int error = address || !(flags & AT_EMPTY_PATH) ? call_read_path(call, address, path) : 0;
  if (error) return error;
  if (!*path && flags & AT_EMPTY_PATH)
    return view_find(call, AT_FDCWD, call_link(call, fd).text, true, place);
  return view_find(call, fd, path, !(flags & AT_SYMLINK_NOFOLLOW), place);
}

static int find(struct call *call, const struct rule *rule, struct place *place) {
  int flags = (int)rule_argument(call, rule->flags);
  return find_at(call, rule->fd, rule->path,
                 rule->stays_at_link ? flags | AT_SYMLINK_NOFOLLOW : flags, place);
}

static void redirect(struct call *call, uint8_t path_at, const struct place *place, int error) {
  if (error) return call_answer(call, error);
  uint64_t address = call_lend(call, place->actual, strlen(place->actual) + 1);
  /* Some calls take a null path to mean their descriptor. */
  if (!address) return call_answer(call, EFAULT);
  call->made.args[path_at - 1] = address;
}

static void redirect_reader(struct call *call, const struct rule *rule, const struct place *place,
                            int error) {
  if (!place->is_diverted) return;
  redirect(call, rule->path, place, !error && place->kind == PLACE_ABSENT ? ENOENT : error);
}

/* An empty path means the descriptor, which needs no help. */
static int find_named(struct call *call, const struct rule *rule, struct place *place) {
  int flags = (int)rule_argument(call, rule->flags) & AT_SYMLINK_NOFOLLOW;
  return find_at(call, rule->fd, rule->path, rule->stays_at_link ? AT_SYMLINK_NOFOLLOW : flags,
                 place);
}

static void look(struct call *call, const struct rule *rule) {
  struct place place;
  redirect_reader(call, rule, &place, find_named(call, rule, &place));
}

/* Python lists a folder of modules anew only if its time has changed. */
static void show_time_of_mirror(struct call *call) {
  const struct rule *rule = rules_find(call->asked.number);
  struct place place;
  struct stat mirror;
  if (call->result != 0 || find_named(call, rule, &place) != 0 ||
      !store_locate(place.path, place.actual) || lstat(place.actual, &mirror) != 0)
    return;
  if (rule->number == SYS_statx) {
    struct statx_timestamp time = {mirror.st_mtim.tv_sec, mirror.st_mtim.tv_nsec};
    call_write(call, call->asked.args[4] + offsetof(struct statx, stx_mtime), &time, sizeof time);
  } else {
    call_write(call, rule_argument(call, rule->path + 1) + offsetof(struct stat, st_mtim),
               &mirror.st_mtim, sizeof mirror.st_mtim);
  }
}

static void get_status(struct call *call, const struct rule *rule) {
  struct place place;
  int error = find_named(call, rule, &place);
  redirect_reader(call, rule, &place, error);
  if (!error && place.kind == PLACE_REAL && place.is_mirrored) call->after = show_time_of_mirror;
}

/* The kernel's links to open files name the copy. */
static void get_link(struct call *call, const struct rule *rule) {
  struct place place;
  char target[PATH_MAX];
  int error = find_named(call, rule, &place), room = (int)rule_argument(call, rule->path + 2);
  if (error || room <= 0 || !path_below(place.path, "/proc") ||
      !path_read_link(place.actual, target) || !store_strip(target))
    return redirect_reader(call, rule, &place, error);
  size_t bytes = LESSER(strlen(target), (size_t)room);
  call_answer(call, EFAULT);
  if (call_write(call, rule_argument(call, rule->path + 1), target, bytes))
    call->result = (int64_t)bytes;
}

/* /dev/null and its like, and terminals. The numbers are those of the kernel's devices.txt. */
static bool is_harmless_device(const struct stat *status) {
  unsigned kind = major(status->st_rdev), unit = minor(status->st_rdev);
  if (!S_ISCHR(status->st_mode)) return false;
  if (kind == 1) return unit == 3 || unit == 5 || (unit >= 7 && unit <= 9);
  return (kind == 5 && unit <= 2) || (kind >= 136 && kind <= 143);
}

static bool is_open_for_writing(const struct place *place) {
  struct stat link;
  return place->kind == PLACE_DESCRIPTOR && lstat(place->actual, &link) == 0 &&
         link.st_mode & S_IWUSR;
}

static int open_to_write(struct call *call, struct place *place, int *flags) {
  char path[PATH_MAX];
  mode_t mode = place->status.st_mode;
  if (is_open_for_writing(place)) {
    /* /dev/stdout may be a log to which the user's shell appends. */
    if (view_is_users(place->actual, path)) *flags = (*flags & ~O_TRUNC) | O_APPEND;
    return 0;
  }
  if (S_ISDIR(mode)) return EISDIR;
  if (S_ISLNK(mode)) return ELOOP;
  if (is_harmless_device(&place->status)) return 0;
  if (fnmatch("/proc/+([0-9])/?(task/+([0-9])/)@(comm|clear_refs|oom_score_adj|coredump_filter)",
              place->path, FNM_EXTMATCH) == 0)
    return 0;
  if (S_ISCHR(mode) || S_ISBLK(mode)) {
    account_refuse("writing to the device %s", place->path);
    return EACCES;
  }
  if (access(place->actual, W_OK) != 0) return errno;
  return view_change(call, place, !(*flags & O_TRUNC));
}

static void open_file(struct call *call, const struct rule *rule) {
  int flags = rule->flags ? (int)rule_argument(call, rule->flags) : O_CREAT | O_WRONLY | O_TRUNC;
  if (flags & O_PATH) flags &= O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC;
  bool must_be_new = flags & O_CREAT && flags & O_EXCL, writes = flags & (O_ACCMODE | O_TRUNC);
  struct place place;
  int error = find_at(call, rule->fd, rule->path,
                      must_be_new || flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0, &place);
  if (!writes && !(flags & O_CREAT)) return redirect_reader(call, rule, &place, error);
  if (error) return call_answer(call, error);
  if (must_be_new || (place.kind == PLACE_ABSENT && flags & O_CREAT)) {
    error = view_make(&place, false, true);
  } else if (place.kind == PLACE_ABSENT) {
    error = ENOENT;
  } else if ((flags & O_TMPFILE) == O_TMPFILE) {
    error = access(place.actual, W_OK) != 0 ? errno : view_change(call, &place, true);
  } else if (writes) {
    error = open_to_write(call, &place, &flags);
  } else {
    flags &= ~O_CREAT; /* the file may be gone by then */
  }
  if (rule->flags) call->made.args[rule->flags - 1] = flags;
  redirect(call, rule->path, &place, error);
}

static void change(struct call *call, const struct rule *rule) {
  struct place place;
  int error = find(call, rule, &place);
  redirect(call, rule->path, &place, error ? error : view_change(call, &place, true));
}

static void truncate_file(struct call *call, const struct rule *rule) {
  struct place place;
  int error = find(call, rule, &place);
  if (!error && access(place.actual, W_OK) != 0) error = errno;
  redirect(call, rule->path, &place,
           error ? error : view_change(call, &place, call->asked.args[1] != 0));
}

/* With a null path, these mean their descriptor. */
static void change_times(struct call *call, const struct rule *rule) {
  if (rule_argument(call, rule->path)) return change(call, rule);
  struct place place;
  int error = find_at(call, rule->fd, rule->path, AT_EMPTY_PATH, &place);
  redirect(call, rule->path, &place, error ? error : view_change(call, &place, true));
}

/* A descriptor that is open for reading is enough for these. They become calls on a path. */
static void change_open_file(struct call *call, const struct rule *rule) {
  const uint64_t *args = call->asked.args;
  char path[PATH_MAX];
  struct proc_link link = call_link(call, (int)args[0]);
  struct place place;
  int error = view_find(call, AT_FDCWD, link.text, true, &place);
  if (error) return call_answer(call, error == ENOENT ? EBADF : error);
  if (!view_is_users(link.text, path)) return;
  error = view_change(call, &place, true);
  if (rule->number == SYS_fchmod || rule->number == SYS_fchown) {
    call->made = (struct request){rule->number == SYS_fchmod ? SYS_fchmodat : SYS_fchownat,
                                  {AT_FDCWD, 0, args[1], args[2], 0}};
    return redirect(call, ARG(1), &place, error);
  }
  call->made.number = rule->number == SYS_fsetxattr ? SYS_setxattr : SYS_removexattr;
  redirect(call, ARG(0), &place, error);
}

static void make_entry(struct call *call, const struct rule *rule, bool is_folder) {
  struct place place;
  int error = find_at(call, rule->fd, rule->path, AT_SYMLINK_NOFOLLOW, &place);
  redirect(call, rule->path, &place, error ? error : view_make(&place, is_folder, true));
}

static void make_file(struct call *call, const struct rule *rule) { make_entry(call, rule, false); }

static void make_folder(struct call *call, const struct rule *rule) {
  make_entry(call, rule, true);
}

static void remove_entry(struct call *call, const struct rule *rule, bool is_folder) {
  struct place place;
  int error = find_at(call, rule->fd, rule->path, AT_SYMLINK_NOFOLLOW, &place);
  if (!error && place.kind != PLACE_ABSENT && S_ISDIR(place.status.st_mode) != is_folder)
    error = is_folder ? ENOTDIR : EISDIR;
  redirect(call, rule->path, &place, error ? error : view_unlink(&place, false));
}

static void unlink_file(struct call *call, const struct rule *rule) {
  remove_entry(call, rule, rule_argument(call, rule->flags) & AT_REMOVEDIR);
}

#ifdef __x86_64__
static void remove_folder(struct call *call, const struct rule *rule) {
  remove_entry(call, rule, true);
}
#endif

static int prepare_rename(struct place *from, struct place *to, unsigned flags) {
  if (from->kind == PLACE_ABSENT) return ENOENT;
  bool is_folder = S_ISDIR(from->status.st_mode), swaps = flags & RENAME_EXCHANGE;
  bool is_new = to->kind == PLACE_ABSENT, is_kept = from->kind == PLACE_KEPT;
  if (!is_new && flags & RENAME_NOREPLACE) return EEXIST;
  if (!is_new && !swaps && is_folder != S_ISDIR(to->status.st_mode))
    return is_folder ? ENOTDIR : EISDIR;
  /* A stand-in means nothing outside the copy. Programs answer this error by copying. */
  if (to->kind == PLACE_KEPT ? !is_kept : swaps && is_kept) return EXDEV;
  int error = is_new ? view_make(to, is_folder, is_kept)
                     : view_unlink(to, swaps || strcmp(from->path, to->path) == 0);
  return error ? error : view_unlink(from, true);
}

static void rename_entry(struct call *call, const struct rule *rule) {
  struct place from, to;
  int error = find_at(call, rule->fd, rule->path, AT_SYMLINK_NOFOLLOW, &from);
  if (!error) error = find_at(call, rule->fd2, rule->path2, AT_SYMLINK_NOFOLLOW, &to);
  if (!error) error = prepare_rename(&from, &to, rule_argument(call, rule->flags));
  redirect(call, rule->path, &from, error);
  redirect(call, rule->path2, &to, error);
}

/* A new name for the user's file would let the job write to it, so the name is for a copy. */
static void link_file(struct call *call, const struct rule *rule) {
  struct place from, to;
  int flags = (int)rule_argument(call, rule->flags);
  int error = find_at(
      call, rule->fd, rule->path,
      (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW), &from);
  if (!error) error = find_at(call, rule->fd2, rule->path2, AT_SYMLINK_NOFOLLOW, &to);
  if (!error) error = view_change(call, &from, true);
  if (!error) error = view_make(&to, false, from.kind == PLACE_KEPT);
  if (!error && rule->flags)
    call->made.args[rule->flags - 1] = from.kind == PLACE_DESCRIPTOR ? AT_SYMLINK_FOLLOW : 0;
  redirect(call, rule->path, &from, error);
  redirect(call, rule->path2, &to, error);
}

#define PATH .path = ARG(0)
#define LINK .path = ARG(0), .stays_at_link = true
#define AT .fd = ARG(0), .path = ARG(1)
#define AT_BOTH AT, .fd2 = ARG(2), .path2 = ARG(3)

const struct rule file_rules[] = {
    {SYS_openat, open_file, AT, .flags = ARG(2)},
    /* With that flag, it is how the C library spells fstat. */
    {SYS_newfstatat, get_status, AT, .flags = ARG(3), .unless = ARG(3), .bits = AT_EMPTY_PATH},
    {SYS_statx, get_status, AT, .flags = ARG(2)},
    {SYS_readlinkat, get_link, AT, .stays_at_link = true},
    {SYS_faccessat, look, AT},
    {SYS_faccessat2, look, AT, .flags = ARG(3)},
    {SYS_execve, look, PATH},
    {SYS_execveat, look, AT, .flags = ARG(4)},
    {SYS_chdir, look, PATH},
    {SYS_statfs, look, PATH},
    {SYS_getxattr, look, PATH},
    {SYS_lgetxattr, look, LINK},
    {SYS_listxattr, look, PATH},
    {SYS_llistxattr, look, LINK},
    {SYS_inotify_add_watch, look, .path = ARG(1)},
    {SYS_truncate, truncate_file, PATH},
    {SYS_fchmodat, change, AT},
    {SYS_fchownat, change, AT, .flags = ARG(4)},
    {SYS_utimensat, change_times, AT, .flags = ARG(3)},
    {SYS_setxattr, change, PATH},
    {SYS_lsetxattr, change, LINK},
    {SYS_removexattr, change, PATH},
    {SYS_lremovexattr, change, LINK},
    {SYS_fchmod, change_open_file},
    {SYS_fchown, change_open_file},
    {SYS_fsetxattr, change_open_file},
    {SYS_fremovexattr, change_open_file},
    {SYS_mkdirat, make_folder, AT},
    {SYS_mknodat, make_file, AT},
    {SYS_symlinkat, make_file, .fd = ARG(1), .path = ARG(2)},
    {SYS_unlinkat, unlink_file, AT, .flags = ARG(2)},
    {SYS_renameat, rename_entry, AT_BOTH},
    {SYS_renameat2, rename_entry, AT_BOTH, .flags = ARG(4)},
    {SYS_linkat, link_file, AT_BOTH, .flags = ARG(4)},
#ifdef __x86_64__
    {SYS_open, open_file, PATH, .flags = ARG(1)},
    {SYS_creat, open_file, PATH},
    {SYS_stat, get_status, PATH},
    {SYS_lstat, get_status, LINK},
    {SYS_readlink, get_link, LINK},
    {SYS_access, look, PATH},
    {SYS_chmod, change, PATH},
    {SYS_chown, change, PATH},
    {SYS_lchown, change, LINK},
    {SYS_utime, change, PATH},
    {SYS_utimes, change, PATH},
    {SYS_futimesat, change_times, AT},
    {SYS_mkdir, make_folder, PATH},
    {SYS_mknod, make_file, PATH},
    {SYS_symlink, make_file, .path = ARG(1)},
    {SYS_unlink, unlink_file, PATH},
    {SYS_rmdir, remove_folder, PATH},
    {SYS_rename, rename_entry, PATH, .path2 = ARG(1)},
    {SYS_link, link_file, PATH, .path2 = ARG(1)},
#endif
    {0},
};
