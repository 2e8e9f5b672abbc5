/* Reads a process's memory cgroup, version 1 or 2. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "features/job/model.h"

struct cgroup {
  int version;        /* 0 for none */
  char own[PATH_MAX]; /* the process's folder, where its kills are counted */
  /* The folder, at or above that, with the lowest limit. What is charged to it brings the kill.
   * Without a limit it is the next one. */
  char limiting[PATH_MAX];
  char throttling[PATH_MAX];                         /* the folder with the lowest memory.high */
  size_t mount_length;                               /* the part of each that is the mount point */
  int64_t limit_bytes, high_bytes, swap_limit_bytes; /* negative for none */
  bool kills_whole_group;
  char listing[2048]; /* /proc/PID/cgroup, when the folders were found */
  int64_t throttles_before;
  int64_t kills, kills_above; /* in `own` and in its parent, when `own` was last read */
  int64_t parts_clock_ns;     /* when memory.stat was last read */
};

/* Looks again for the cgroup of `pid` and its limits. Returns whether it is another than before. */
bool cgroup_follow(struct cgroup *cgroup, pid_t pid);

/* Leaves `charge` as it is if it has hardly changed, or cannot be read. */
void cgroup_read_charge(struct cgroup *cgroup, struct report_charge *charge);
/* Out-of-memory kills since the cgroup was made, or -1. */
int64_t cgroup_read_kills(struct cgroup *cgroup);
/* How often memory.high was passed since it was first found, or -1. */
int64_t cgroup_read_throttles(const struct cgroup *cgroup);
/* How many processes under the limit `is_other` accepts. */
int64_t cgroup_count(const struct cgroup *cgroup, bool (*is_other)(pid_t pid, const void *context),
                     const void *context);
