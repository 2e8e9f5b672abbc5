/* There are two edges to find: where "fits" ends, and where "does not fit" begins. Each answer
 * rests on dry runs of two neighbouring sizes. A line through earlier runs only picks what to try
 * next. */
#include "cli/fit/search.h"

#include <string.h>
#include <sys/wait.h>

#include "base/number.h"
#include "cli/common/cli.h"
#include "cli/load/load.h"

/* A batch also takes the host's memory, which is real. So sizes grow by steps, and not for ever. */
enum { MAX_GROWTH = 32, MAX_SIZE = 1 << 24 };
/* The cache's fragments put the edge off the line. After this many misses, halving is quicker. */
enum { MAX_GUESSES = 4 };

enum edge { FITS_ENDS, TOO_LARGE_BEGINS };

static bool is_spoilt(const struct report_dry_run *run) {
  return run->verdict == DRY_RUN_CANNOT_TELL &&
         (run->doubt_count != 1 || strcmp(run->doubts->id, DRY_RUN_TOO_CLOSE) != 0);
}

static bool is_past(const struct attempt *attempt, enum edge edge) {
  const struct report_dry_run *run = attempt->run;
  return edge == FITS_ENDS ? !run->fits : run->verdict == DRY_RUN_DOES_NOT_FIT || is_spoilt(run);
}

static int64_t in_use_bytes(const struct report *report) {
  int64_t in_pools = 0, on_devices = 0;
  for (size_t i = 0; i < report->process_count; i++) {
    const struct report_process *process = &report->processes[i];
    for (const struct report_space *at = process->spaces;
         at < process->spaces + process->space_count; at++) {
      if (at->kind == SPACE_DEVICE_POOL) in_pools = GREATER(in_pools, at->peak_bytes);
      if (at->kind == SPACE_DEVICE) on_devices = GREATER(on_devices, at->peak_bytes);
    }
  }
  return in_pools ? in_pools : on_devices;
}

static int by_size(const void *a, const void *b) {
  return COMPARE(((const struct attempt *)a)->size, ((const struct attempt *)b)->size);
}

static void try_size(struct arena *arena, struct trial *trial, struct search *search,
                     int64_t size) {
  for (size_t i = 0; i < search->count; i++)
    if (search->attempts[i].size == size) return;
  struct trial_result result = trial_run(arena, trial, size);
  if (result.end != TRIAL_EXITED || WIFSIGNALED(result.wait_status))
    cli_fail("%s %s", result.command, trial_fault(arena, &result));
  struct report report = {0};
  load_chosen(arena, &(struct load_request){&result.captures, 1, .outlines = true}, &report);
  const struct report_dry_run *run = dry_run_of(&report);
  /* The folder may hold an earlier run, and one that was not confined to the end has no verdict. */
  if (!run || report.processes->origin_unix_ns < result.start_unix_ns ||
      dry_run_exit_status(run) != WEXITSTATUS(result.wait_status))
    cli_fail("the dry run of size %s gave no verdict", number_count(size).text);
  cli_say("size %s. %s", number_count(size).text, dry_run_headline(arena, run));
  *ARENA_APPEND(arena, search->attempts, search->count) =
      (struct attempt){size, run, in_use_bytes(&report)};
  arena_sort(arena, search->attempts, search->count, sizeof *search->attempts, by_size);
}

/* Where the line through two runs meets the edge, or 0 if it does not rise. The share that the
 * cache adds is taken from a run that had to give up what was idle, if there is one. */
static double aim(const struct attempt *low, const struct attempt *high, enum edge edge) {
  if (high->in_use_bytes <= low->in_use_bytes || is_spoilt(high->run)) return 0;
  const struct report_dry_run *run = high->run;
  int64_t room_bytes = run->capacity_bytes - run->outside_bytes +
                       (edge == FITS_ENDS ? -run->doubt_bytes : run->doubt_bytes);
  if (!run->fits)
    room_bytes =
        report_part(room_bytes, high->in_use_bytes, run->needed_bytes - run->outside_bytes);
  return (double)low->size + (double)(room_bytes - low->in_use_bytes) *
                                 (double)(high->size - low->size) /
                                 (double)(high->in_use_bytes - low->in_use_bytes);
}

static int64_t within(double size, int64_t least, int64_t most) {
  return size <= (double)least ? least : size >= (double)most ? most : (int64_t)size;
}

/* The size to try next, or 0 if the edge is found. */
static int64_t next_size(const struct search *search, enum edge edge, int *guesses) {
  const struct attempt *first = search->attempts, *end = first + search->count, *past = first;
  while (past < end && !is_past(past, edge)) past++;
  if (past == first) return past < end && past->size == 1 ? 0 : 1;
  const struct attempt *before = past - 1;
  if (past == end) {
    if (before->size >= MAX_SIZE) return 0;
    int64_t most = LESSER(before->size * MAX_GROWTH, MAX_SIZE);
    double size = before == first ? 2.0 * (double)before->size : aim(before - 1, before, edge);
    /* A little beyond the line, so that the edge most likely lies between two runs. */
    return size > 0 ? within(size * 1.02 + 1, before->size + 1 + before->size / 64, most) : most;
  }
  if (past->size == before->size + 1) return 0;
  double size = (*guesses)++ < MAX_GUESSES ? aim(before, past, edge) : 0;
  if (size <= 0) size = (double)(before->size + past->size) / 2;
  return within(size, before->size + 1, past->size - 1);
}

struct search search_run(struct arena *arena, struct trial *trial, const int64_t *sizes,
                         size_t size_count) {
  struct search search = {0};
  for (size_t i = 0; i < size_count; i++) try_size(arena, trial, &search, sizes[i]);
  trial->is_guarded = true;
  for (enum edge edge = FITS_ENDS; edge <= TOO_LARGE_BEGINS; edge++) {
    int guesses = 0;
    for (int64_t size; (size = next_size(&search, edge, &guesses));)
      try_size(arena, trial, &search, size);
  }
  const struct attempt *at = search.attempts, *end = at + search.count;
  while (at < end && !is_past(at, FITS_ENDS)) search.largest = at++;
  while (at < end && !is_past(at, TOO_LARGE_BEGINS)) at++;
  if (at < end) *(is_spoilt(at->run) ? &search.spoilt : &search.too_large) = at;
  return search;
}
