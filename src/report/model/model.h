/* The report model. Every renderer and query reads this, and nothing else, so they cannot
 * disagree. It lives in one arena. Its strings are valid UTF-8 but may hold control characters.
 *
 * A level has one name for each moment. live_bytes is that of the last reading, which is after any
 * teardown. before_teardown_bytes is that of the end of the work, if it was seen. held_bytes is the
 * second where there is one, and else the first. */
#pragma once

#include "base/arena.h"
#include "features/parts.h"
#include "report/model/fields.h"
#include "report/model/path.h"

enum { REPORT_FORMAT = 1, REPORT_MASKING = 1 };
#define REPORT_PATH_JOINER " > "

struct report_op {
  struct report_path path;
  const char *library; /* of an untagged row; otherwise NULL */
  bool startup;
  bool after_first_step;
  bool sampled; /* it lacks the small blocks of some passes, so its figures are lower bounds */
  int64_t row;  /* its id in the capture; REPORT_UNMEASURED in an older JSON report */
  int64_t allocs, frees, failures, total_bytes;
  int64_t live_bytes, live_blocks, peak_bytes, at_peak_bytes;
  int64_t before_teardown_bytes; /* REPORT_UNMEASURED if the end of the work was not seen */
  int64_t untouched_bytes;       /* of at_peak_bytes: not resident. It may be REPORT_UNMEASURED */
  OP_PARTS
};

struct report_class {
  int64_t limit_bytes; /* REPORT_UNMEASURED for the open class */
  int64_t allocs, total_blocks, total_blocks_error, used_blocks, free_blocks, requested_bytes;
};

struct report_pool_model {
  double internal, external, overall;
  int64_t free_blocks, free_bytes, largest_free_bytes;
};

struct report_space {
  const char *name;
  enum space_kind kind;
  enum space_source source;
  const char *inside; /* the space that it is carved from, or NULL */
  int64_t live_bytes, live_blocks, peak_bytes, peak_error_bytes;
  int64_t peak_ns;               /* after the start */
  int64_t at_peak_bytes;         /* the sum over ops, of which shares are taken */
  int64_t before_teardown_bytes; /* as in report_op */
  int64_t untouched_bytes;       /* as in report_op */
  int64_t total_bytes, allocs, frees, failures;
  struct report_op *ops; /* largest at_peak_bytes first */
  size_t op_count;
  struct report_class *classes;
  size_t class_count;
  struct report_pool_model pool_model;
  const struct report_op *last_failure_op; /* NULL for none */
  int64_t last_failure_bytes;
  struct report_sites *sites;     /* or NULL */
  struct report_failure *failure; /* who held it at the last failure, or NULL */
  SPACE_PARTS
};

struct report_timing {
  struct report_path path;
  int64_t calls, total_ns, min_ns, max_ns;
  bool sampled; /* it lacks the calls of some passes */
};

struct report_advice {
  const char *id, *text;
  int64_t saves_bytes; /* 0 if no saving was computed */
};

enum report_state { STATE_RUNNING, STATE_EXITED, STATE_REPLACED, STATE_DIED, STATE_COUNT };
extern const char *const report_state_names[STATE_COUNT];

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each feature's members stay together */
struct report_process {
  int64_t pid, parent_pid;
  int64_t rank; /* REPORT_UNMEASURED for none */
  const char *command, *host;
  enum report_state state;
  bool forked, steps_are_requests;
  bool peak_rss_is_final; /* otherwise peak_rss_bytes is a lower bound */
  int64_t start_unix_ns;
  int64_t duration_ns; /* REPORT_UNMEASURED if its end was not seen */
  int64_t reset_ns;    /* when it was last reset, or REPORT_UNMEASURED */
  int64_t steps;
  int64_t peak_rss_bytes; /* or REPORT_UNMEASURED */
  /* The first watched process above it names its run. Ranks also share a job, which may be "". */
  int64_t origin_pid, origin_unix_ns;
  const char *job;
  const char *outline_of; /* if only its totals were kept: the capture with the rest */
  uint32_t disabled;      /* a bit for each enum feature */

  struct report_space *spaces; /* by their id in the capture */
  size_t space_count;
  struct report_timing *timings; /* longest total first */
  size_t timing_count;
  struct report_advice *advice;
  size_t advice_count;
  struct report_advice *notes; /* how to read a healthy program's figures */
  size_t note_count;
  const char **warnings, **warning_ids, **attached; /* each warning has an id */
  size_t warning_count, attached_count;
  PROCESS_PARTS
};

struct report {
  struct report_process *processes;
  size_t process_count;
  REPORT_PARTS
};

/* What an op or a space held when the work ended. A process that is running, or was killed, has
 * torn nothing down. */
#define report_held_bytes(x) \
  ((x)->before_teardown_bytes < 0 ? (x)->live_bytes : (x)->before_teardown_bytes)

static inline const char *report_step_word(const struct report_process *process) {
  return process->steps_are_requests ? "request" : "step";
}

/* A copy of `space` as if its last reading had been taken when the work ended. */
struct report_space report_before_teardown(struct arena *arena, const struct report_space *space);

/* Whether the space is a GPU's memory, or a framework's cache of that. */
static inline bool report_is_on_device(const struct report_space *space) {
  return space->kind == SPACE_DEVICE || space->kind == SPACE_DEVICE_POOL;
}

/* Whether so much of a space's peak was not resident that tables should rank by what was. */
static inline bool report_is_sparse(const struct report_space *space) {
  return space->untouched_bytes >= GREATER(16 * MIB, space->at_peak_bytes / 4);
}

/* Each gives NULL if there is none. */
const struct report_space *report_find_space(const struct report_process *process,
                                             const char *name);
const struct report_space *report_host_space(const struct report_process *process,
                                             enum space_source source);

static inline const struct report_space *report_heap(const struct report_process *process) {
  return report_host_space(process, SOURCE_MALLOC);
}

/* The highest peak of any of the process's spaces. */
int64_t report_peak_bytes(const struct report_process *process);

/* The space that `op` is a row of. */
const struct report_space *report_space_of(const struct report_process *process,
                                           const struct report_op *op);

/* "forward > conv1" */
const char *report_path_label(struct arena *arena, struct report_path path);
/* The same, or "(untagged) libc.so.6". */
const char *report_op_label(struct arena *arena, const struct report_op *op);

/* Derived figures, each 0 when its divisor is. */
double report_ratio(int64_t part, int64_t whole); /* within 0..1 */
/* `bytes` times that ratio, rounded down. */
int64_t report_part(int64_t bytes, int64_t part, int64_t whole);
int64_t report_mean(int64_t total, int64_t count);

/* Comparisons of report_op for arena_sort, largest first. */
int report_by_at_peak(const void *a, const void *b);
int report_by_own_peak(const void *a, const void *b);
int report_by_allocated(const void *a, const void *b);

/* A descendant with no tags, no space but the host's, no failure and a peak under 8 MiB: most
 * likely a shell's helper. */
bool report_is_minor(const struct report_process *process);

/* `id` names the kind of warning for programs (docs/reference/limits.md). */
PRINTF_LIKE(4)
void report_warn(struct arena *arena, struct report_process *process, const char *id,
                 const char *format, ...);
PRINTF_LIKE(4)
void report_advise(struct arena *arena, struct report_process *process, const char *id,
                   const char *format, ...);
PRINTF_LIKE(5)
void report_advise_saving(struct arena *arena, struct report_process *process, const char *id,
                          int64_t saves_bytes, const char *format, ...);
PRINTF_LIKE(4)
void report_note(struct arena *arena, struct report_process *process, const char *id,
                 const char *format, ...);
