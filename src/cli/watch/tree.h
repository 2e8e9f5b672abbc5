/* The processes of a job: finds them in /proc, reads their running totals, and learns how each
 * ended. It neither traces nor adopts them, since a program can notice both. */
#pragma once

#include "cli/common/proc.h"
#include "features/job/format.h"

/* A member's last exact figures, and its running totals at that moment: see pss.c. */
struct anchor {
  int64_t pss_bytes, private_bytes, mapped_pss_bytes;
  int64_t anonymous_bytes, mapped_bytes, faults;
  int64_t copied_bytes;
  int64_t spare_bytes; /* of recent faults that no copy has explained; a sample may be too low */
  double copy_share;   /* of the faults that added no page, those that copied one */
  bool is_measured;    /* that share is its own, and not a guess from a sibling */
};

/* What the monitor keeps of a member beside its record in the file. */
struct followed {
  struct job_member *record;
  int pidfd; /* -1 once its ending is known, and where there are none */
  struct proc_stat stat;
  struct proc_totals totals, totals_before;
  bool is_new;     /* since the last reading it appeared, or called exec */
  bool is_gone;    /* it has ended, which its record may not say yet */
  bool has_memory; /* not while it ends, or borrows its parent's after a vfork */
  bool is_counted; /* it is part of the job's total */
  struct anchor anchor;
};

enum { TREE_MAX_ANCESTORS = 32 };

struct tree {
  struct job_header *job;
  struct job_member *records;
  const char *folder; /* of the captures */
  struct followed members[JOB_MAX_MEMBERS];
  bool has_proc, has_pidfds;
  pid_t *listed; /* every process at the last look, in order */
  size_t listed_count;
  int64_t newest_pid;                  /* on the machine at that look */
  pid_t ancestors[TREE_MAX_ANCESTORS]; /* this process, and those above it */
};

#define TREE_EACH(tree, member)                      \
  for (struct followed * (member) = (tree)->members; \
       (member) < (tree)->members + (tree)->job->member_count; (member)++)

/* Call it before the job starts. */
void tree_prepare(struct tree *tree);
void tree_add(struct tree *tree, pid_t pid, int64_t now_ns);
/* Adds new members, and reads them all. Returns whether any came or went. */
bool tree_read(struct tree *tree, int64_t now_ns);

/* The member with that pid that has not ended, or NULL. */
struct followed *tree_find(struct tree *tree, pid_t pid);
/* Whether the last look found `pid` outside the job. The shell that waits for us does not count. */
bool tree_is_stranger(struct tree *tree, pid_t pid);
