#include "cli/dry_run/confine/view.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/dry_run/confine/account.h"
#include "cli/dry_run/confine/kept.h"
#include "cli/dry_run/confine/store.h"

enum { MAX_LINKS = 40 }; /* the kernel's limit */

static void start_at_root(struct place *place) {
  place->kind = PLACE_REAL;
  memcpy(place->path, "/", 2);
  memcpy(place->actual, "/", 2);
  place->status.st_mode = S_IFDIR;
  place->is_mirrored = place->is_over_real = place->is_in_real = true;
  place->is_in_kept = false;
}

/* Goes from a folder to its entry `name`. */
static int step(struct place *place, const char *name) {
  char path[PATH_MAX], copy[PATH_MAX], target[PATH_MAX];
  struct stat real, copied;
  if (!path_join(path, place->path, name)) return errno;
  bool is_hidden = place->is_mirrored && store_hides(path);
  place->is_diverted |= is_hidden;
  place->is_in_real = place->is_over_real && !is_hidden;
  place->is_over_real = place->is_in_real && lstat(path, &real) == 0;
  if (place->is_in_real && !place->is_over_real && errno != ENOENT) return errno;
  if (place->is_mirrored) {
    place->is_mirrored = store_locate(path, copy) && lstat(copy, &copied) == 0;
    if (!place->is_mirrored && errno != ENOENT) return errno;
  }
  if (place->is_mirrored && place->is_over_real)
    place->is_over_real = S_ISDIR(real.st_mode) && S_ISDIR(copied.st_mode);
  place->is_in_kept = place->is_in_real && (place->is_in_kept || kept_owns(path));

  const char *actual = path, *moved;
  if (place->is_over_real) {
    place->kind = place->is_in_kept ? PLACE_KEPT : PLACE_REAL;
    place->status = real;
  } else if (!place->is_mirrored) {
    place->kind = PLACE_ABSENT;
    place->status = (struct stat){0};
    actual = ""; /* the path may still name a hidden file */
  } else if (S_ISLNK(copied.st_mode) && path_read_link(copy, target) &&
             (moved = store_stands_for(target))) {
    place->kind = PLACE_STAND_IN;
    place->is_diverted = true;
    actual = moved;
    if (lstat(moved, &place->status) != 0) return errno;
  } else {
    place->kind = PLACE_COPY;
    place->is_diverted = true;
    actual = copy;
    place->status = copied;
  }
  memcpy(place->path, path, strlen(path) + 1);
  memcpy(place->actual, actual, strlen(actual) + 1);
  return 0;
}

/* What a link says to this thread. */
static bool read_target(const struct call *call, const struct place *link, char target[PATH_MAX]) {
  if (strcmp(link->path, "/proc/self") == 0)
    return path_print(target, "%d", (int)call_proc_number(call, "status", "Tgid:"));
  if (strcmp(link->path, "/proc/thread-self") == 0)
    return path_print(target, "self/task/%d", call->tid);
  return path_read_link(link->actual, target);
}

/* Such a link leads to an open file, whatever has become of the name in its text. */
static bool is_descriptor(const struct place *link, const char *target) {
  return path_below(link->path, "/proc") && (*target == '/' || strchr(target, ':'));
}

/* Walks along the absolute path `left`. At a link or a "..", it puts the path that this amounts to
 * in `left` and returns EAGAIN. */
static int walk(const struct call *call, char left[PATH_MAX], bool follows, struct place *place,
                int *links) {
  char names[PATH_MAX], target[PATH_MAX];
  place->is_diverted |= store_strip(left);
  memcpy(names, left, strlen(left) + 1);
  start_at_root(place);
  for (char *rest = names; rest;) {
    const char *name = strsep(&rest, "/"), *tail = rest ? rest : "", *slash = rest ? "/" : "";
    place->must_be_folder = !*name;
    if (*name && place->kind == PLACE_ABSENT) return ENOENT;
    if (place->kind != PLACE_ABSENT && !S_ISDIR(place->status.st_mode)) return ENOTDIR;
    if (!*name || strcmp(name, ".") == 0) continue;
    if (strcmp(name, "..") == 0) {
      path_up(place->path);
      return path_print(left, "%s/%s", place->path, tail) ? EAGAIN : errno;
    }
    int error = step(place, name);
    if (error) return error;
    if (!S_ISLNK(place->status.st_mode) || (!rest && !follows)) continue;
    if (++*links > MAX_LINKS) return ELOOP;
    if (!read_target(call, place, target)) return errno;
    if (!rest && is_descriptor(place, target)) {
      if (stat(place->actual, &place->status) != 0) return errno;
      place->kind = PLACE_DESCRIPTOR;
      if (!S_ISDIR(place->status.st_mode)) return 0;
    }
    path_up(place->path);
    bool fits = *target == '/' ? path_print(left, "%s%s%s", target, slash, tail)
                               : path_print(left, "%s/%s%s%s", place->path, target, slash, tail);
    return fits ? EAGAIN : errno;
  }
  return 0;
}

int view_find(const struct call *call, int fd, const char *path, bool follows,
              struct place *place) {
  char left[PATH_MAX], start[PATH_MAX] = "";
  place->is_diverted = false;
  const char *last = basename(path);
  place->ends_in_dots = strcmp(last, ".") == 0 || strcmp(last, "..") == 0;
  if (!*path) return ENOENT;
  if (*path != '/' && !path_read_link(call_link(call, fd).text, start)) return EBADF;
  if (*path != '/' && *start != '/') return ENOTDIR;
  if (!path_print(left, "%s%s%s", start, *start ? "/" : "", path)) return errno;
  int error, links = 0;
  while ((error = walk(call, left, follows, place, &links)) == EAGAIN && links <= MAX_LINKS)
    continue;
  return error;
}

static int refuse_kernel_files(const char *path) {
  if (!path_below(path, "/proc") && !path_below(path, "/sys")) return 0;
  account_refuse("a change to %s", path);
  return EACCES;
}

/* The job gets the error that a real run would, since it may have another place to try. */
static int check_folder_above(const struct place *place, char above[PATH_MAX]) {
  path_print(above, "%s", place->path);
  path_up(above);
  if (place->is_in_real && access(above, W_OK | X_OK) != 0) return errno;
  return refuse_kernel_files(place->path);
}

int view_make(struct place *place, bool is_folder, bool may_keep) {
  char above[PATH_MAX];
  if (place->kind != PLACE_ABSENT) return EEXIST;
  if (place->must_be_folder && !is_folder) return EISDIR;
  int error = check_folder_above(place, above);
  if (error) return error;
  if (may_keep && place->is_in_real && (place->is_in_kept || kept_claim(place->path, is_folder))) {
    place->kind = PLACE_KEPT;
    path_print(place->actual, "%s", place->path);
    return 0;
  }
  place->kind = PLACE_COPY;
  return store_locate(place->path, place->actual) ? store_mirror(above) : errno;
}

bool view_is_users(const char *link, char path[PATH_MAX]) {
  struct stat status;
  if (!path_read_link(link, path) || *path != '/' || store_strip(path)) return false;
  if (stat(link, &status) == 0 && status.st_nlink == 0) return false;
  char above[PATH_MAX];
  for (path_print(above, "%s", path); above[1]; path_up(above))
    if (kept_owns(above)) return false;
  return true;
}

int view_change(const struct call *call, struct place *place, bool with_contents) {
  if (place->kind == PLACE_DESCRIPTOR) {
    char path[PATH_MAX];
    if (!view_is_users(place->actual, path)) return 0;
    store_follow_rename(path);
    int error = view_find(call, AT_FDCWD, path, false, place);
    if (error) return error;
  }
  if (place->kind == PLACE_ABSENT) return ENOENT;
  if (place->kind == PLACE_COPY || place->kind == PLACE_KEPT) return 0;
  int error = refuse_kernel_files(place->path);
  if (error) return error;
  /* The copy would be the job's own, and give it rights that it lacks. */
  if (place->status.st_uid != geteuid() &&
      faccessat(AT_FDCWD, place->actual, W_OK, AT_SYMLINK_NOFOLLOW) != 0)
    return EPERM;
  if (S_ISDIR(place->status.st_mode)) {
    error = store_mirror(place->path);
  } else if (S_ISLNK(place->status.st_mode)) {
    error = store_adopt(place->path);
  } else if (S_ISREG(place->status.st_mode)) {
    error = store_copy(place->path, place->actual, with_contents);
  } else {
    account_refuse("a change to %s", place->path);
    error = EPERM;
  }
  place->kind = PLACE_COPY;
  return store_locate(place->path, place->actual) ? error : errno;
}

static bool shows_real_entries(const char *path) {
  DIR *entries = opendir(path);
  if (!entries) return true;
  char child[PATH_MAX];
  bool shows = false;
  for (struct dirent *entry; !shows && (entry = readdir(entries));)
    shows = strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            !(path_join(child, path, entry->d_name) && store_hides(child));
  closedir(entries);
  return shows;
}

int view_unlink(struct place *place, bool moves) {
  if (place->kind == PLACE_ABSENT) return ENOENT;
  if (place->ends_in_dots || !place->path[1]) return EINVAL;
  if (place->kind == PLACE_KEPT) return 0;
  if (place->kind == PLACE_REAL) {
    char above[PATH_MAX];
    int error = check_folder_above(place, above);
    if (!error && !moves && S_ISDIR(place->status.st_mode) && shows_real_entries(place->path))
      error = ENOTEMPTY;
    if (error || (error = store_adopt(place->path))) return error;
  }
  place->kind = PLACE_COPY;
  return store_locate(place->path, place->actual) ? 0 : errno;
}
