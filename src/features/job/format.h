/* A capture's records of how processes began and ended, and then the job file.
 *
 * The job file is what `memspy run` saw of the program's processes and of their cgroup, from
 * outside.
 *
 * It lies beside the captures as .HOST-PID-TIME.job. The name is hidden, so that whatever takes
 * every file in the folder for a capture passes it by. It is a header and then `member_count`
 * members, rewritten in place while the job runs. Both may grow at their ends, and the header gives
 * their sizes. A negative figure was not measured. Times count from the start of the job.
 *
 * The file is made before the program starts, so it also marks a run that leaves no capture.
 * `memspy run` holds a write lock on it for as long as it lives. */
#pragma once

#include "capture/format.h"

enum { RECORD_LIFE = 112, RECORD_CHILD_SIGNAL };

/* One in each capture. */
struct capture_life {
  struct capture_record record;
  int64_t inherited_heap_bytes; /* what a fork began with */
  int64_t exit_code;            /* -1 until it exits */
  int64_t own_signal;           /* the signal that it raised to end, once it had shut down; or 0 */
};

/* A child that this process collected, and that a signal had ended. */
struct capture_child_signal {
  struct capture_record record;
  int32_t pid, signal;
  int64_t unix_ns;
};

#define JOB_MAGIC "MEMSPYJ\n"
#define JOB_EXTENSION ".job"
#define JOB_PATTERN ".*-*-*" JOB_EXTENSION

enum { JOB_POINTS = 256, JOB_SHARED_FILES = 4, JOB_MAX_MEMBERS = 1024 };

/* What a cgroup was charged for. The kernel's own memory makes up the rest of used_bytes. */
struct job_charge {
  int64_t used_bytes, anonymous_bytes, shared_bytes, cache_bytes;
};

/* The parts that job_charge has no room for. */
struct job_charge_rest {
  int64_t reclaimable_slab_bytes, locked_bytes, swap_bytes;
};

/* A file in memory: under /dev/shm, or a memfd. */
struct job_shared_file {
  int64_t bytes; /* 0 for an unused entry */
  int64_t pid;   /* of a member that had it open, or 0 if it only changed while the job ran */
  char path[112];
};

struct job_header {
  char magic[8];
  uint32_t header_bytes, member_bytes, member_count;
  int32_t first_pid; /* the process that `memspy run` started */
  char host[88];
  int64_t start_unix_ns;
  int64_t read_ns; /* the latest reading */
  int64_t finished;
  int64_t forgotten_members; /* small ones that ended and made room, or found none */
  int64_t readings, exact_readings, cpu_ns;

  int64_t pss_bytes, peak_pss_bytes, peak_ns;
  int64_t peak_estimated; /* it was carried forward from an exact reading by over 2% */

  int64_t cgroup_version; /* 0 for none */
  int64_t limit_bytes;
  int64_t other_processes; /* the most that were in the cgroup, and no part of the job */
  int64_t oom_kills;       /* since the start */
  int64_t kill_ns;         /* the reading before the first of them */
  struct job_charge at_start, now, at_kill;
  struct job_charge fullest; /* when it had the most that the kernel cannot drop */

  int64_t shared_files_bytes; /* of all that members had open, at their largest */
  struct job_shared_file shared_files[JOB_SHARED_FILES];

  /* Point i is the highest level between i and i + 1 intervals. held is what cannot be dropped. */
  int64_t interval_ns, point_count;
  int64_t pss_points[JOB_POINTS], held_points[JOB_POINTS];

  /* The first files ended here. */
  struct job_charge_rest rest_at_start, rest_now, rest_at_kill, rest_fullest;
  int64_t high_bytes, throttles; /* memory.high, and how often it was passed since the start */
  int64_t swap_limit_bytes, peak_swap_bytes;
  int64_t kills_whole_group; /* memory.oom.group */
  int64_t lost_kill_count;   /* it could not be read the last time, so oom_kills may be too low */
  int64_t rise_bytes;        /* of what the cgroup held, between the last two readings */
  int64_t due_unix_ns;       /* by when the file is to be written again */
  int64_t inode;             /* of the file, which a copy does not share */
};

enum {
  MEMBER_FORKED = 1,    /* it has not called exec */
  MEMBER_NEAR_KILL = 2, /* it ended just after a kill that no other member accounts for */
};

/* A process of the job, watched or not. An exec does not make a new one. */
struct job_member {
  int32_t pid, parent_pid;
  int32_t wait_status; /* as waitpid gives it, or -1 */
  uint32_t flags;
  int64_t first_ns, last_ns; /* when it was first and last seen alive */
  int64_t ended_ns;
  int64_t rss_bytes, pss_bytes, private_bytes; /* at last_ns */
  int64_t peak_rss_bytes, peak_pss_bytes, peak_private_bytes;
  int64_t pss_at_peak_bytes, pss_at_kill_bytes; /* negative if it was not there then */
  int64_t inherited_bytes;                      /* anonymous memory that it got by fork */
  int64_t copied_bytes;                         /* the most of that which its writes had copied */
  char command[200];
};
