/* The kernel lists the real folder, less what the job has removed. At its end come the entries that
 * only the copy has. */
#include "cli/dry_run/confine/listing.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/dry_run/confine/store.h"

/* The entries that are left for a descriptor which has come to the end of the real folder. */
struct tail {
  struct tail *next;
  int64_t pid;
  int fd, count, given;
  struct dirent64 **entries;
};

static struct tail *tails;

static struct tail **find_tail(const struct call *call) {
  int64_t pid = call_proc_number(call, "status", "Tgid:");
  struct tail **at = &tails;
  while (*at && ((*at)->pid != pid || (*at)->fd != (int)call->asked.args[0])) at = &(*at)->next;
  return at;
}

static void forget_tail(const struct call *call) {
  struct tail **at = find_tail(call), *tail = *at;
  if (!tail) return;
  *at = tail->next;
  for (int i = 0; i < tail->count; i++) free(tail->entries[i]);
  free(tail->entries);
  free(tail);
}

static bool exists(const char *folder, const char *name) {
  char path[PATH_MAX];
  struct stat status;
  return path_join(path, folder, name) && lstat(path, &status) == 0;
}

/* A link in the copy may be a stand-in. Programs ask for the status of an entry without a type. */
static void doubt_link(struct dirent64 *entry) {
  if (entry->d_type == DT_LNK) entry->d_type = DT_UNKNOWN;
}

static int64_t give_tail(const struct call *call, const char *folder, const char *mirror, char *to,
                         size_t room) {
  struct tail **at = find_tail(call);
  if (!*at) {
    if (!(*at = calloc(1, sizeof **at))) return -ENOMEM;
    (*at)->pid = call_proc_number(call, "status", "Tgid:");
    (*at)->fd = (int)call->asked.args[0];
    (*at)->count = scandir64(mirror, &(*at)->entries, NULL, NULL);
  }
  size_t used = 0;
  for (struct tail *tail = *at; tail->given < tail->count; tail->given++) {
    struct dirent64 *entry = tail->entries[tail->given];
    if (exists(folder, entry->d_name)) continue;
    if (used + entry->d_reclen > room) return used ? (int64_t)used : -EINVAL;
    doubt_link(entry);
    memcpy(to + used, entry, entry->d_reclen);
    used += entry->d_reclen;
  }
  return (int64_t)used;
}

static bool correct(struct dirent64 *entry, const char *folder, const char *mirror) {
  char path[PATH_MAX];
  if (!path_join(path, folder, entry->d_name)) return true;
  if (!strcmp(path, store_folder()) || !strcmp(path, store_shared_folder())) return false;
  if (!store_hides(path)) return true;
  entry->d_type = DT_UNKNOWN;
  return exists(mirror, entry->d_name);
}

static int64_t correct_all(char *entries, int64_t bytes, const char *folder, const char *mirror) {
  int64_t kept = 0;
  for (int64_t at = 0, length; at < bytes; at += length) {
    struct dirent64 *entry = (struct dirent64 *)(entries + at);
    length = entry->d_reclen;
    if (!length) break; /* another thread has written over it */
    if (!mirror) doubt_link(entry);
    if (mirror && !correct(entry, folder, mirror)) continue;
    memmove(entries + kept, entry, length);
    kept += length;
  }
  return kept;
}

static void complete(struct call *call) {
  char folder[PATH_MAX], mirror[PATH_MAX];
  if (call->result < 0 || !path_read_link(call_link(call, (int)call->asked.args[0]).text, folder))
    return;
  bool is_copy = store_strip(folder);
  if (!store_locate(folder, mirror) || (is_copy && call->result == 0)) return;
  size_t room = (unsigned)call->asked.args[2];
  char *entries = malloc(room);
  if (!entries) abort();
  if (call->result == 0) {
    call->result = give_tail(call, folder, mirror, entries, room);
  } else if (call_read(call, call->asked.args[1], entries, call->result)) {
    forget_tail(call); /* every real folder begins with its dots, so this also follows a rewind */
    call->result = correct_all(entries, call->result, folder, is_copy ? NULL : mirror);
    call->repeats = call->result == 0; /* which would mean the end */
  } else {
    call->result = -EFAULT;
  }
  if (call->result > 0) call_write(call, call->asked.args[1], entries, call->result);
  free(entries);
}

void listing_read(struct call *call, const struct rule *rule) {
  (void)rule;
  char folder[PATH_MAX], mirror[PATH_MAX];
  if (!path_read_link(call_link(call, (int)call->asked.args[0]).text, folder) || *folder != '/')
    return;
  if (store_strip(folder) || (store_locate(folder, mirror) && exists(mirror, "."))) {
    call->after = complete;
  } else if (tails) {
    forget_tail(call);
  }
}
