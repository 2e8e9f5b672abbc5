/* The report model's dry run: what one process did on the emulated GPU, and the verdict on all. */
#pragma once

#include "features/dry_run/format.h"
#include "report/model/model.h"

struct report_guess {
  const char *file, *what;
  int64_t line;
  bool decides_size;
};

struct report_emulated_device {
  int64_t index, ordinal;
  int64_t used_bytes, doubt_bytes, sure_bytes, allowance_bytes[ALLOWANCE_KINDS];
  const char *peak_in; /* "the backward pass of step 2", or NULL */
};

/* Of one process. Only a capture has it. */
struct report_emulation {
  struct capture_dry_run record;
  const char *gpu;
  struct report_emulated_device *devices;
  size_t device_count;
  const char **unknown_calls;
  size_t unknown_call_count;
  struct report_guess *guesses;
  size_t guess_count;
};

enum dry_run_verdict { DRY_RUN_CANNOT_TELL, DRY_RUN_FITS, DRY_RUN_DOES_NOT_FIT, DRY_RUN_VERDICTS };

/* The id of the one doubt that is no fault of the run. */
#define DRY_RUN_TOO_CLOSE "too_close"

/* All the processes of a run point at one. Its figures are those of the fullest device. */
struct report_dry_run {
  const char *gpu, *product;
  int64_t ranks, steps;
  bool was_ended, has_trained;
  int64_t capacity_bytes;
  int64_t needed_bytes, outside_bytes, doubt_bytes; /* REPORT_UNMEASURED if no device was used */
  int64_t allowance_bytes[ALLOWANCE_KINDS];
  enum dry_run_verdict verdict;
  bool fits;
  bool is_lower_bound; /* the job did not show all that it needs */
  const char *where;   /* "in the backward pass of step 2, on GPU 1", or NULL */
  struct report_advice *doubts;
  size_t doubt_count;
  const char **unknown_calls, **not_modelled;
  size_t unknown_call_count, not_modelled_count;
  struct report_guess *guesses; /* those that decide a size come first */
  size_t guess_count;
};

extern const struct field_table dry_run_table;

static inline int dry_run_exit_status(const struct report_dry_run *run) {
  return run->verdict == DRY_RUN_FITS ? 0 : run->verdict == DRY_RUN_DOES_NOT_FIT ? 1 : 2;
}

/* Whether the process did anything that bears on the verdict. */
static inline bool dry_run_has_evidence(const struct report_process *process) {
  const struct report_emulation *emulation = process->emulation;
  return emulation && (emulation->device_count || emulation->unknown_call_count);
}

/* The dry run of the first process that was part of one, or NULL. */
struct report_dry_run *dry_run_of(const struct report *report);

/* "All figures are predicted, on an emulated NVIDIA L4. Nothing was computed." */
const char *dry_run_caveat(struct arena *arena, const struct report_dry_run *run);
/* "It fits: it needs 12.1 GiB of 22.0 GiB, in the backward pass of step 2." */
const char *dry_run_headline(struct arena *arena, const struct report_dry_run *run);
