#include "cli/watch/cgroup.h"

#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sys.h"
#include "cli/common/proc.h"

/* Version 1 spells "no limit" as a number near 2^63. */
#define NO_LIMIT_FROM ((int64_t)1 << 60)
/* A cgroup with more below it than this is the machine's, and a part shows that it is shared. */
enum { MAX_FOLDERS_COUNTED = 32 };

/* The parts of a charge can shift while its sum stands, as when files are locked. */
static const int64_t max_parts_age_ns = 500000000;

static const struct names {
  const char *type, *used, *limit, *events;
  const char *anonymous, *shared, *active_files, *inactive_files, *locked; /* in memory.stat */
} names[] = {[1] = {"cgroup", "memory.usage_in_bytes", "memory.limit_in_bytes",
                    "memory.oom_control", "total_rss ", "total_shmem ", "total_active_file ",
                    "total_inactive_file ", "total_unevictable "},
             [2] = {"cgroup2", "memory.current", "memory.max", "memory.events", "anon ", "shmem ",
                    "active_file ", "inactive_file ", "unevictable "}};

static bool read_in(const char *folder, const char *name, char *text, size_t capacity) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path &&
         sys_read_file(path, text, capacity) > 0;
}

/* -1 for a missing file, and for "max". */
static int64_t read_number(const char *folder, const char *name) {
  char text[32], *end = text;
  int64_t number = read_in(folder, name, text, sizeof text) ? strtoll(text, &end, 10) : -1;
  return end > text ? number : -1;
}

static bool names_memory(const char *list) {
  for (const char *at = list; (at = strstr(at, "memory")); at++)
    if ((at == list || at[-1] == ',') && strchr(",\n", at[strlen("memory")])) return true;
  return false;
}

/* Where both versions are mounted, the memory controller is in version 1 if that lists it. */
static int parse_listing(char *listing, const char **path) {
  int version = 0;
  for (char *line; version != 1 && (line = strsep(&listing, "\n"));) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line || (*controllers && !names_memory(controllers))) continue;
    version = *controllers ? 1 : 2;
    *path = line;
  }
  return version;
}

/* mountinfo writes a space as \040. */
static char *unescape(char *text) {
  char *to = text;
  for (const char *at = text; *at; at++) {
    bool is_octal = *at == '\\' && strspn(at + 1, "01234567") >= 3;
    *to++ = (char)(is_octal ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at);
    if (is_octal) at += 3;
  }
  *to = 0;
  return text;
}

/* A container's mount has its own cgroup for a root, which the path may still begin with. */
static bool take_mount(struct cgroup *cgroup, int version, const char *path, char *line) {
  char *kind = strstr(line, " - "), *fields[5];
  if (!kind) return false;
  kind += strlen(" - ");
  if (strcmp(strsep(&kind, " "), names[version].type) != 0 || !strsep(&kind, " ") || !kind ||
      (version == 1 && !names_memory(kind)))
    return false;
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    if (!(fields[i] = strsep(&line, " "))) return false;
  const char *root = unescape(fields[3]), *point = unescape(fields[4]);
  size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
  if (strncmp(path, root, length) != 0 || (path[length] && path[length] != '/')) return false;
  (void)snprintf(cgroup->own, sizeof cgroup->own, "%s%s", point,
                 strcmp(path + length, "/") == 0 ? "" : path + length);
  cgroup->mount_length = strlen(point);
  /* Version 2 charges a cgroup without the controller to the nearest above it that has it. */
  while (read_number(cgroup->own, names[version].used) < 0) {
    if (version == 1 || strlen(cgroup->own) <= cgroup->mount_length) return false;
    *strrchr(cgroup->own, '/') = 0;
  }
  return true;
}

static bool find_folder(struct cgroup *cgroup, int version, const char *path) {
  FILE *mounts = fopen("/proc/self/mountinfo", "re");
  if (!mounts) return false;
  char *line = NULL;
  bool found = false;
  for (size_t capacity = 0; !found && getline(&line, &capacity, mounts) > 0;)
    found = take_mount(cgroup, version, path, line);
  free(line);
  (void)fclose(mounts);
  return found;
}

static int64_t read_event(const struct cgroup *cgroup, const char *folder, const char *key) {
  char text[512];
  return read_in(folder, names[cgroup->version].events, text, sizeof text) ? proc_number(text, key)
                                                                           : -1;
}

/* Goes to the parent of `folder`, if that is in sight and is charged for it. */
static bool go_up(const struct cgroup *cgroup, char *folder) {
  if (strlen(folder) <= cgroup->mount_length) return false;
  *strrchr(folder, '/') = 0;
  return cgroup->version == 2 || read_number(folder, "memory.use_hierarchy") != 0;
}

/* Returns whether `limit` is one, and is the lowest so far. */
static bool lower(int64_t *lowest, int64_t limit) {
  if (limit < 0 || limit >= NO_LIMIT_FROM || (*lowest >= 0 && limit > *lowest)) return false;
  *lowest = limit;
  return true;
}

/* Version 1 also tells of limits above what a container can see. Its second limit is on memory and
 * swap together. */
static void add_limits_of_version_1(struct cgroup *cgroup) {
  char text[4096];
  if (!read_in(cgroup->own, "memory.stat", text, sizeof text)) return;
  lower(&cgroup->limit_bytes, proc_number(text, "hierarchical_memory_limit "));
  if (lower(&cgroup->swap_limit_bytes, proc_number(text, "hierarchical_memsw_limit ")))
    cgroup->swap_limit_bytes = not_below_zero(cgroup->swap_limit_bytes - cgroup->limit_bytes);
}

static void find_limits(struct cgroup *cgroup) {
  struct cgroup found = *cgroup;
  char folder[PATH_MAX];
  memcpy(folder, found.own, sizeof folder);
  memcpy(found.throttling, folder, sizeof folder);
  found.limit_bytes = found.high_bytes = found.swap_limit_bytes = -1;
  found.kills_whole_group = false;
  do {
    if (lower(&found.limit_bytes, read_number(folder, names[found.version].limit)))
      memcpy(found.limiting, folder, sizeof folder);
    if (found.version == 1) continue;
    if (lower(&found.high_bytes, read_number(folder, "memory.high")))
      memcpy(found.throttling, folder, sizeof folder);
    lower(&found.swap_limit_bytes, read_number(folder, "memory.swap.max"));
    found.kills_whole_group |= read_number(folder, "memory.oom.group") > 0;
  } while (go_up(&found, folder));
  if (found.limit_bytes < 0) memcpy(found.limiting, found.throttling, sizeof folder);
  if (found.version == 1) add_limits_of_version_1(&found);
  if (strcmp(found.throttling, cgroup->throttling) != 0)
    found.throttles_before = read_event(&found, found.throttling, "high ");
  /* A cgroup that has been removed keeps the limits that it had. */
  if (read_number(found.own, names[found.version].used) >= 0) *cgroup = found;
}

bool cgroup_follow(struct cgroup *cgroup, pid_t pid) {
  char listing[sizeof cgroup->listing] = "", name[64];
  (void)snprintf(name, sizeof name, "/proc/%d/cgroup", pid);
  FILE *file = fopen(name, "re");
  if (!file) return false;
  listing[fread(listing, 1, sizeof listing - 1, file)] = 0;
  (void)fclose(file);

  bool moved = false;
  if (strcmp(listing, cgroup->listing) != 0) {
    struct cgroup found = {
        .limit_bytes = -1, .high_bytes = -1, .swap_limit_bytes = -1, .kills_above = -1};
    memcpy(cgroup->listing, listing, sizeof listing);
    memcpy(found.listing, listing, sizeof listing);
    const char *path = "";
    found.version = parse_listing(listing, &path);
    /* A process that is ending is listed in the root, or in a cgroup that has been removed. */
    bool is_ending = cgroup->version && (strcmp(path, "/") == 0 || strstr(path, " (deleted)"));
    moved = found.version && !is_ending && find_folder(&found, found.version, path) &&
            strcmp(found.own, cgroup->own) != 0;
    if (moved) *cgroup = found;
  }
  if (cgroup->version) find_limits(cgroup);
  return moved;
}

/* The kernel can drop the pages on its two lists of files. Shared memory is on the anonymous lists
 * and locked pages are on a list of their own, though it counts both among files. */
static struct report_charge parse_charge(const struct names *of, int64_t used, const char *stat) {
  int64_t active = proc_number(stat, of->active_files),
          inactive = proc_number(stat, of->inactive_files);
  return (struct report_charge){
      .used_bytes = used,
      .anonymous_bytes = proc_number(stat, of->anonymous),
      .shared_memory_bytes = proc_number(stat, of->shared),
      .page_cache_bytes = active < 0 || inactive < 0 ? -1 : active + inactive,
      .reclaimable_slab_bytes = proc_number(stat, "slab_reclaimable "), /* only version 2 */
      .locked_bytes = proc_number(stat, of->locked),
      .swap_bytes = proc_number(stat, "total_swap ")}; /* only version 1 */
}

void cgroup_read_charge(struct cgroup *cgroup, struct report_charge *charge) {
  const struct names *of = &names[cgroup->version];
  int64_t used = cgroup->version ? read_number(cgroup->limiting, of->used) : -1;
  if (used < 0) return;
  /* The parts cost the kernel far more to give. At the limit they shift while the sum stands. */
  int64_t clock_ns = sys_clock_ns(CLOCK_MONOTONIC);
  bool is_full = cgroup->limit_bytes >= 0 && used > cgroup->limit_bytes / 10 * 9;
  if (!is_full && llabs(used - charge->used_bytes) < used / 200 &&
      clock_ns - cgroup->parts_clock_ns < max_parts_age_ns)
    return;
  char stat[8192] = "";
  /* If the parts were there before, the cgroup is being removed. */
  if (!read_in(cgroup->limiting, "memory.stat", stat, sizeof stat) && charge->anonymous_bytes >= 0)
    return;
  cgroup->parts_clock_ns = clock_ns;
  *charge = parse_charge(of, used, stat);
  if (cgroup->version == 2)
    charge->swap_bytes = read_number(cgroup->limiting, "memory.swap.current");
}

/* systemd removes a scope as soon as it is empty. In version 2 the parent has counted its kills
 * too. A parent's count that stands still proves nothing: under memory_localevents it always does.
 */
int64_t cgroup_read_kills(struct cgroup *cgroup) {
  if (!cgroup->version) return -1;
  char parent[PATH_MAX];
  memcpy(parent, cgroup->own, sizeof parent);
  int64_t kills = read_event(cgroup, cgroup->own, "oom_kill ");
  int64_t above =
      cgroup->version == 2 && go_up(cgroup, parent) ? read_event(cgroup, parent, "oom_kill ") : -1;
  if (kills < 0)
    return cgroup->kills_above >= 0 && above > cgroup->kills_above
               ? cgroup->kills + above - cgroup->kills_above
               : -1;
  cgroup->kills = kills;
  cgroup->kills_above = above;
  return kills;
}

int64_t cgroup_read_throttles(const struct cgroup *cgroup) {
  bool is_counted = cgroup->version == 2 && cgroup->high_bytes >= 0;
  int64_t count = is_counted ? read_event(cgroup, cgroup->throttling, "high ") : -1;
  return count < 0 ? -1 : count - not_below_zero(cgroup->throttles_before);
}

int64_t cgroup_count(const struct cgroup *cgroup, bool (*is_other)(pid_t pid, const void *context),
                     const void *context) {
  FTS *walk = fts_open((char *[]){(char *)cgroup->limiting, NULL},
                       FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
  if (!walk) return -1;
  int64_t count = 0, folders = 0;
  for (FTSENT *entry; folders < MAX_FOLDERS_COUNTED && (entry = fts_read(walk));) {
    FILE *list = strcmp(entry->fts_name, "cgroup.procs") == 0 ? fopen(entry->fts_path, "re") : NULL;
    if (!list) continue;
    for (char line[32]; fgets(line, sizeof line, list);)
      count += is_other((pid_t)strtol(line, NULL, 10), context);
    (void)fclose(list);
    folders++;
  }
  fts_close(walk);
  return count;
}
