/* The report model's job: all the processes of a run together. A negative figure was not measured.
 * Times count from the start of the job. */
#pragma once

#include "report/model/model.h"

struct report_ending {
  int64_t exit_code, signal; /* at most one is known */
  bool shut_down;            /* it raised that signal itself, when its work was done */
  bool dismissed;            /* it outlived a dry run, which then killed it */
  bool oom_killed;
  bool cause_unknown; /* a SIGKILL, or an end that nobody saw, where no kills were counted */
  bool oom_likely;    /* then: the job was cut off at its limit */
};

/* A process as `memspy run` saw it from outside, watched or not. */
struct report_member {
  int64_t pid, parent_pid;
  const char *command;
  bool forked; /* it never called exec */
  bool watched;
  int64_t first_ns, last_ns, ended_ns;
  struct report_ending *ending;                /* NULL if it is not known */
  int64_t rss_bytes, pss_bytes, private_bytes; /* at last_ns */
  int64_t peak_rss_bytes, peak_pss_bytes, peak_private_bytes;
  int64_t pss_at_peak_bytes, pss_at_kill_bytes;
  int64_t inherited_bytes, copied_bytes;
};

struct report_charge {
  int64_t used_bytes, anonymous_bytes, shared_memory_bytes, page_cache_bytes;
  int64_t reclaimable_slab_bytes, locked_bytes;
  int64_t swap_bytes; /* no part of used_bytes */
};

struct report_cgroup {
  int64_t version, other_processes;
  bool shared; /* with other work, which its figures include */
  struct report_charge at_start, last, fullest;
  struct report_charge *at_kill; /* NULL without one */
  int64_t kill_ns;
  int64_t high_bytes, throttles, swap_limit_bytes, peak_swap_bytes;
  bool kills_whole_group;
  int64_t rise_bytes; /* between the last two readings; not in the JSON */
};

struct report_shared_file {
  const char *path;
  int64_t bytes, pid;
};

struct report_job {
  const char *host;
  int64_t first_pid, start_unix_ns, read_ns;
  bool finished;
  bool cut_off; /* `memspy run` died before it had finished */
  int64_t pss_bytes, peak_pss_bytes, peak_ns;
  bool peak_estimated;
  int64_t limit_bytes, oom_kills;
  struct report_cgroup *cgroup; /* NULL for none */
  struct report_member *members;
  size_t member_count;
  int64_t forgotten_members, monitor_cpu_ns;
  struct report_shared_file *shared_files; /* largest first */
  size_t shared_file_count;
  int64_t open_shared_bytes;
  int64_t interval_ns, *pss_points, *held_points;
  size_t point_count;
  struct report_advice *advice; /* the main process has it too */
  size_t advice_count;
  /* The rest is not in its JSON. */
  bool counts_kills; /* oom_kills was read to the end */
  struct job_file {
    int64_t due_unix_ns, inode; /* as it says of itself */
    bool is_locked;
    int64_t copied_unix_ns; /* negative if it is the file that `memspy run` wrote */
  } file;
};

struct report_child_signal {
  int64_t pid, signal, unix_ns;
};

/* The resident set of a process that has not ended, at the latest reading that there is. */
struct report_rss_reading {
  int64_t rss_bytes, unix_ns;
};

/* What ties a process to the others of its run. Every process has one. */
struct report_ties {
  int64_t inherited_heap_bytes;
  struct report_rss_reading *latest; /* NULL once it has ended */
  /* The rest is not in its JSON. */
  bool has_tags;
  bool is_out_of_sight; /* it marked no end, and ran where we cannot look for it */
  struct report_child_signal *child_signals;
  size_t child_signal_count;
  struct report_job *job;       /* NULL unless `memspy run` started it */
  struct report_member *member; /* NULL also if it lived only between two readings */
};

/* What the kernel cannot drop, and so what counts against the limit. */
static inline int64_t report_held_by_cgroup(const struct report_charge *charge) {
  if (charge->used_bytes < 0) return REPORT_UNMEASURED;
  return not_below_zero(charge->used_bytes - not_below_zero(charge->page_cache_bytes) -
                        not_below_zero(charge->reclaimable_slab_bytes));
}

/* Readings to allow for when asking whether a rise will reach the limit. */
enum { JOB_READINGS_AHEAD = 4 };

static inline bool job_is_running(const struct report_job *job) {
  return !job->finished && !job->cut_off;
}

/* The limit that the job meets first: memory.high or the hard one. Negative for none. */
static inline int64_t job_first_limit(const struct report_job *job) {
  int64_t high = job->cgroup ? job->cgroup->high_bytes : REPORT_UNMEASURED;
  return high >= 0 && (job->limit_bytes < 0 || high < job->limit_bytes) ? high : job->limit_bytes;
}

static inline bool job_ended_well(const struct report_ending *ending) {
  return ending->exit_code == 0 || ending->shut_down || ending->dismissed;
}

/* For certain, or most likely. */
static inline bool job_was_oom_killed(const struct report_ending *ending) {
  return ending && (ending->oom_killed || ending->oom_likely);
}

/* A line of the table of processes. It joins what a process recorded with what `memspy run` saw of
 * it, and either may be missing. */
struct job_row {
  struct report_process *process;
  const struct report_member *member;
  int64_t pid, parent_pid;
  const char *command;
  const struct report_ending *ending;
  bool main, forked, is_tool;
  int64_t own_heap_bytes; /* its heap's peak, less what it inherited */
  int64_t size_bytes;     /* the most that was its own, by either account */
};

struct job_rows {
  struct job_row *items; /* main processes first, then the largest */
  size_t count, minor_count;
};

static inline void job_add_advice(struct arena *arena, struct report_job *job, const char *id,
                                  const char *text) {
  *ARENA_APPEND(arena, job->advice, job->advice_count) = (struct report_advice){id, text};
}

/* The job of all these processes. NULL if they have none, or several. */
struct report_job *job_of(const struct report *report);
/* "exit 0", "SIGTERM" or "out of memory". NULL if it is not known. */
const char *job_ending_label(struct arena *arena, const struct report_ending *ending);
/* Whether two commands differ only in numbers, as those of like workers do. */
bool job_same_command(const char *a, const char *b);
bool job_same_kind(const struct job_row *a, const struct job_row *b);

/* A reading that is younger than this is called present. */
#define JOB_FRESH_NS 2000000000
int64_t job_age_ns(int64_t unix_ns);
