#include "cli/common/proc.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sys.h"

static bool read_entry(pid_t pid, const char *name, char *text, size_t capacity) {
  char path[64];
  (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
  return sys_read_file(path, text, capacity) > 0;
}

int64_t proc_number(const char *text, const char *key) {
  for (const char *at = text; (at = strstr(at, key)); at++)
    if (at == text || at[-1] == '\n') return strtoll(at + strlen(key), NULL, 10);
  return -1;
}

bool proc_read_stat(pid_t pid, struct proc_stat *stat) {
  /* The fields as proc(5) numbers them. */
  enum { PARENT = 4, FLAGS = 9, MINOR_FAULTS, THREADS = 20, START = 22, SIZE, RSS, STACK = 28 };
  enum { EXIT_CODE = 52, FORKED_WITHOUT_EXEC = 0x40 };
  char text[1280];
  /* The name before the state may hold spaces and brackets. */
  char *at = read_entry(pid, "stat", text, sizeof text) ? strrchr(text, ')') : NULL;
  if (!at || strlen(at) < strlen(") R ")) return false;
  char state = at[2];
  at += strlen(") R");
  uint64_t fields[EXIT_CODE + 1] = {0};
  for (size_t i = PARENT; i < COUNT_OF(fields); i++) fields[i] = strtoull(at, &at, 10);
  *stat = (struct proc_stat){
      .parent_pid = (pid_t)fields[PARENT],
      /* A process whose main thread ended first shows as a zombie with more threads. */
      .ended = (state == 'Z' || state == 'X') && fields[THREADS] <= 1,
      .forked = fields[FLAGS] & FORKED_WITHOUT_EXEC,
      .faults = (int64_t)fields[MINOR_FAULTS],
      .address_space_bytes = (int64_t)fields[SIZE],
      .rss_pages = (int64_t)fields[RSS],
      .start_ticks = fields[START],
      .stack_start = fields[STACK],
      .wait_status = (int)fields[EXIT_CODE]};
  return true;
}

bool proc_read_totals(pid_t pid, struct proc_totals *totals) {
  char text[16384]; /* the list of groups comes first, and can be long */
  int64_t rss = read_entry(pid, "status", text, sizeof text) ? proc_number(text, "VmRSS:") : -1;
  if (rss <= 0) return false;
  int64_t anonymous = proc_number(text, "RssAnon:"), peak = proc_number(text, "VmHWM:");
  if (anonymous < 0) anonymous = rss; /* gVisor gives the sum alone */
  *totals =
      (struct proc_totals){anonymous * KIB, (rss - anonymous) * KIB, GREATER(peak, rss) * KIB};
  return true;
}

bool proc_read_pages(pid_t pid, struct proc_pages *pages) {
  char text[2048];
  if (!read_entry(pid, "smaps_rollup", text, sizeof text) || proc_number(text, "Rss:") <= 0)
    return false;
  *pages = (struct proc_pages){.rss_bytes = proc_number(text, "Rss:") * KIB,
                               .pss_bytes = proc_number(text, "Pss:") * KIB,
                               .private_dirty_bytes = proc_number(text, "Private_Dirty:") * KIB,
                               .anonymous_bytes = proc_number(text, "Anonymous:") * KIB};
  pages->private_bytes = pages->private_dirty_bytes + proc_number(text, "Private_Clean:") * KIB;
  int64_t anonymous_pss = proc_number(text, "Pss_Anon:") * KIB; /* from Linux 5.3 */
  if (anonymous_pss < 0) anonymous_pss = LESSER(pages->anonymous_bytes, pages->pss_bytes);
  pages->mapped_pss_bytes = pages->pss_bytes - anonymous_pss;
  return true;
}

enum { MAX_STRETCHES = 8192, SAMPLES = 700 };
struct stretches {
  struct {
    uint64_t first_page, pages;
  } items[MAX_STRETCHES];
  size_t count;
  uint64_t pages;
};

static void find_private_writable(pid_t pid, struct stretches *found) {
  char path[64], *line = NULL;
  (void)snprintf(path, sizeof path, "/proc/%d/maps", pid);
  found->count = found->pages = 0;
  FILE *maps = fopen(path, "re");
  if (!maps) return;
  uint64_t page_bytes = (uint64_t)getpagesize();
  for (size_t capacity = 0; found->count < MAX_STRETCHES && getline(&line, &capacity, maps) > 0;) {
    char *at;
    uint64_t start = strtoull(line, &at, 16), end = strtoull(at + 1, &at, 16);
    if (strncmp(at, " rw-p", strlen(" rw-p")) != 0) continue;
    found->items[found->count].first_page = start / page_bytes;
    found->pages += found->items[found->count++].pages = (end - start) / page_bytes;
  }
  free(line);
  (void)fclose(maps);
}

/* The samples are evenly spaced, since like pages lie together. */
double proc_sample_private_share(pid_t pid) {
  enum { EXCLUSIVE_BIT = 56, FILE_BIT = 61, PRESENT_BIT = 63, MIN_FOUND = 32 };
  static struct stretches stretches;
  find_private_writable(pid, &stretches);
  char path[64];
  (void)snprintf(path, sizeof path, "/proc/%d/pagemap", pid);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return -1;
  uint64_t stride = stretches.pages / SAMPLES | 1, at = stride / 2, anonymous = 0, private = 0;
  for (size_t i = 0; i < stretches.count; at -= stretches.items[i++].pages) {
    for (uint64_t entry; at < stretches.items[i].pages; at += stride) {
      off_t offset = (off_t)((stretches.items[i].first_page + at) * sizeof entry);
      if (pread(fd, &entry, sizeof entry, offset) != sizeof entry || !(entry >> PRESENT_BIT) ||
          entry >> FILE_BIT & 1)
        continue;
      anonymous++;
      private += entry >> EXCLUSIVE_BIT & 1;
    }
  }
  close(fd);
  return anonymous < MIN_FOUND ? -1 : (double)private / (double)anonymous;
}

void proc_volunteer_for_the_kill(void) {
  int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  if (fd < 0) return;
  (void)!write(fd, "1000", strlen("1000"));
  close(fd);
}
