#include "cli/watch/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/secrets.h"
#include "base/sys.h"
#include "capture/format.h"
#include "cli/common/filter.h"

/* Linux 6.15 tells the holder of a pidfd how the process ended. Older headers lack the names. */
struct pidfd_answer {
  uint64_t mask;
  uint32_t ids[13];
  int32_t wait_status;
};
#define ASK_PIDFD _IOWR(0xFF, 11, struct pidfd_answer)
enum { ABOUT_EXIT = 8 };
/* How long a member's parent is given to collect it, which is when the pidfd tells. */
#define COLLECTION_NS 60000000000

static int by_pid(const void *a, const void *b) {
  return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static bool is_listed(const struct tree *tree, pid_t pid) {
  return tree->listed && bsearch(&pid, tree->listed, tree->listed_count, sizeof pid, by_pid);
}

static bool is_ancestor(const struct tree *tree, pid_t pid) {
  for (size_t i = 0; i < TREE_MAX_ANCESTORS && tree->ancestors[i]; i++)
    if (tree->ancestors[i] == pid) return true;
  return false;
}

struct followed *tree_find(struct tree *tree, pid_t pid) {
  TREE_EACH(tree, member) {
    if (member->record->pid == pid && member->record->ended_ns < 0) return member;
  }
  return NULL;
}

bool tree_is_stranger(struct tree *tree, pid_t pid) {
  TREE_EACH(tree, member) {
    if (member->record->pid == pid) return false;
  }
  return is_listed(tree, pid) && !is_ancestor(tree, pid);
}

static pid_t *list_processes(size_t *count) {
  DIR *proc = opendir("/proc");
  pid_t *pids = NULL;
  size_t capacity = 0;
  for (const struct dirent *entry; proc && (entry = readdir(proc));) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (pid <= 0) continue;
    if (*count == capacity) {
      pid_t *larger = reallocarray(pids, capacity += capacity + 256, sizeof pid);
      if (!larger) break;
      pids = larger;
    }
    pids[(*count)++] = pid;
  }
  if (proc) closedir(proc);
  if (pids) qsort(pids, *count, sizeof *pids, by_pid);
  return pids;
}

void tree_prepare(struct tree *tree) {
  /* The /proc of another pid namespace would show other processes under our numbers. */
  char self[16] = "";
  tree->has_proc =
      readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
  if (!tree->has_proc) return;
  tree->has_pidfds =
      filter_spares(SYS_pidfd_open, getpid(), 0) && filter_spares(SYS_ioctl, -1, ASK_PIDFD);
  tree->listed = list_processes(&tree->listed_count);
  struct proc_stat stat = {.parent_pid = getpid()};
  for (size_t i = 0; i < TREE_MAX_ANCESTORS; i++)
    if (!proc_read_stat(tree->ancestors[i] = stat.parent_pid, &stat)) break;
}

static void close_pidfd(struct followed *member) {
  if (member->pidfd >= 0) close(member->pidfd);
  member->pidfd = -1;
}

/* When all are taken, the smallest member that has ended gives up its place. */
static struct followed *find_place(struct tree *tree) {
  if (tree->job->member_count < JOB_MAX_MEMBERS) return &tree->members[tree->job->member_count++];
  struct followed *least = NULL;
  TREE_EACH(tree, member) {
    const struct job_member *at = member->record;
    if (member != tree->members && at->ended_ns >= 0 && !(at->flags & MEMBER_NEAR_KILL) &&
        (!least || at->peak_pss_bytes < least->record->peak_pss_bytes))
      least = member;
  }
  if (least) close_pidfd(least);
  tree->job->forgotten_members++;
  return least;
}

void tree_add(struct tree *tree, pid_t pid, int64_t now_ns) {
  struct followed *member = find_place(tree);
  if (!member) return;
  *member =
      (struct followed){.record = &tree->records[member - tree->members],
                        .pidfd = tree->has_pidfds ? (int)syscall(SYS_pidfd_open, pid, 0) : -1};
  memset(member->record, -1, offsetof(struct job_member, command));
  member->record->pid = pid;
  member->record->flags = 0;
  member->record->first_ns = member->record->last_ns = now_ns;
  *member->record->command = 0;
}

/* A daemon's parent is gone before we look. It still maps a capture, its own or that parent's. */
static bool maps_our_capture(const struct tree *tree, pid_t pid) {
  char name[64], *line = NULL;
  (void)snprintf(name, sizeof name, "/proc/%d/maps", pid);
  FILE *maps = fopen(name, "re");
  if (!maps) return false;
  struct capture_header header = {0};
  for (size_t capacity = 0; !header.origin_pid && getline(&line, &capacity, maps) > 0;) {
    line[strcspn(line, "\n")] = 0;
    const char *path = strstr(line, tree->folder);
    if (path && strstr(path, CAPTURE_EXTENSION))
      sys_read_file(path, (char *)&header, sizeof header);
  }
  free(line);
  (void)fclose(maps);
  return header.origin_pid == tree->job->first_pid;
}

/* The last field of loadavg. 0 where it is not kept. */
static int64_t newest_pid(void) {
  char text[128];
  sys_read_file("/proc/loadavg", text, sizeof text);
  const char *last = strrchr(text, ' ');
  return last ? strtoll(last, NULL, 10) : 0;
}

static void find_new_members(struct tree *tree, int64_t now_ns) {
  int64_t newest = newest_pid();
  if (newest && newest == tree->newest_pid) return;
  size_t count = 0, first = 0;
  pid_t *pids = list_processes(&count);
  if (!pids) return;
  /* Pids wrap around. In this order a parent comes before its child. */
  while (first < count && pids[first] <= newest) first++;
  for (size_t i = 0; i < count; i++) {
    pid_t pid = pids[(first + i) % count];
    struct proc_stat stat;
    if (is_listed(tree, pid) || tree_find(tree, pid) || !proc_read_stat(pid, &stat)) continue;
    if (tree_find(tree, stat.parent_pid) ||
        (is_ancestor(tree, stat.parent_pid) && maps_our_capture(tree, pid)))
      tree_add(tree, pid, now_ns);
  }
  free(tree->listed);
  tree->listed = pids;
  tree->listed_count = count;
  /* A process has its pid a moment before /proc lists it, so one more look must follow. */
  tree->newest_pid = tree->newest_pid == -newest ? newest : -newest;
}

static void read_command(struct job_member *record) {
  /* A secret's name, or its end, may lie beyond what the record keeps. */
  char name[64], text[4096], *arguments[sizeof record->command] = {0};
  (void)snprintf(name, sizeof name, "/proc/%d/cmdline", record->pid);
  ssize_t length = sys_read_file(name, text, sizeof text);
  while (length > 0 && !text[length - 1]) length--;
  size_t count = 0;
  for (char *at = text; at < text + length && count + 1 < COUNT_OF(arguments); at += strlen(at) + 1)
    arguments[count++] = at;
  if (count) secrets_mask_arguments(record->command, sizeof record->command, arguments);
}

static void ask_for_ending(struct followed *member, int64_t now_ns) {
  struct job_member *record = member->record;
  struct pidfd_answer answer = {.mask = ABOUT_EXIT};
  bool answered = ioctl(member->pidfd, ASK_PIDFD, &answer) == 0;
  if (answered && answer.mask & ABOUT_EXIT) record->wait_status = answer.wait_status;
  if (!answered || record->wait_status >= 0 || now_ns - record->last_ns > COLLECTION_NS)
    close_pidfd(member);
}

/* A fork starts with no page of a file, while a vfork shows exactly its parent's figures. */
static bool borrows_memory(struct tree *tree, const struct followed *member) {
  const struct followed *parent = tree_find(tree, member->stat.parent_pid);
  return member->stat.forked && parent &&
         parent->stat.address_space_bytes == member->stat.address_space_bytes &&
         parent->totals.anonymous_bytes == member->totals.anonymous_bytes &&
         parent->totals.mapped_bytes == member->totals.mapped_bytes;
}

static void read_member(struct tree *tree, struct followed *member, int64_t now_ns) {
  struct job_member *record = member->record;
  struct proc_stat before = member->stat, *stat = &member->stat;
  bool found = proc_read_stat(record->pid, stat) &&
               (!before.start_ticks || before.start_ticks == stat->start_ticks);
  if (found && record->parent_pid < 0) record->parent_pid = stat->parent_pid;
  member->totals_before = member->totals;
  member->is_new = false;
  if (!found || stat->ended) {
    if (found && stat->wait_status && record->wait_status < 0)
      record->wait_status = stat->wait_status;
    member->is_gone = true;
    member->has_memory = false;
    return;
  }
  record->last_ns = now_ns;
  bool is_new = !*record->command || stat->forked != before.forked ||
                (stat->stack_start && stat->stack_start != before.stack_start);
  if (is_new || !member->has_memory || !stat->faults || stat->faults != before.faults ||
      stat->rss_pages != before.rss_pages)
    member->has_memory =
        proc_read_totals(record->pid, &member->totals) && !borrows_memory(tree, member);
  if (!is_new) return;
  member->is_new = true;
  member->totals_before = (struct proc_totals){0};
  record->peak_rss_bytes = -1; /* an exec starts the mark anew */
  record->flags = stat->forked ? MEMBER_FORKED : 0;
  read_command(record);
}

bool tree_read(struct tree *tree, int64_t now_ns) {
  if (!tree->has_proc) return false;
  find_new_members(tree, now_ns);
  bool changed = false;
  TREE_EACH(tree, member) {
    if (!member->is_gone) {
      read_member(tree, member, now_ns);
      changed |= member->is_new || member->is_gone;
    }
    if (member->is_gone && member->pidfd >= 0) ask_for_ending(member, now_ns);
  }
  return changed;
}
