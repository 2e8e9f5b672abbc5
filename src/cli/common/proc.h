/* What /proc says of another process. Each call fails if the process is gone or hidden from us. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

struct proc_stat {
  pid_t parent_pid;
  bool ended;  /* a zombie */
  bool forked; /* it has not called exec */
  int64_t faults, address_space_bytes, rss_pages;
  uint64_t start_ticks;
  uint64_t stack_start; /* an exec moves it */
  int wait_status;      /* of a zombie; also 0 where the kernel does not tell */
};
bool proc_read_stat(pid_t pid, struct proc_stat *stat);

/* The kernel's running totals, which cost it no walk over pages. `mapped_bytes` is the resident
 * part of files and of shared memory. */
struct proc_totals {
  int64_t anonymous_bytes, mapped_bytes, peak_rss_bytes;
};
bool proc_read_totals(pid_t pid, struct proc_totals *totals);

/* From a walk over the process's pages, during which it cannot change its mappings. */
struct proc_pages {
  int64_t rss_bytes, pss_bytes, private_bytes, private_dirty_bytes, anonymous_bytes;
  int64_t mapped_pss_bytes; /* the part of pss_bytes that is not anonymous */
};
bool proc_read_pages(pid_t pid, struct proc_pages *pages);

/* The share of its anonymous pages that no other process maps, from a sample of a fixed size.
 * Negative if that cannot be read. */
double proc_sample_private_share(pid_t pid);

/* The number after `key` at the start of a line of `text`, or -1. */
int64_t proc_number(const char *text, const char *key);

/* If memory runs out, the kernel is to kill this process, and nothing of the user's. */
void proc_volunteer_for_the_kill(void);
