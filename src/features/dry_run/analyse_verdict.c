/* The verdict. A job does not fit if a device overflowed even with every allowance at its lowest,
 * whatever went wrong afterwards. It fits only if none overflowed with them at their highest, and
 * nothing casts doubt on the run. It has no threshold of its own. */
#include <signal.h>
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "device/spec/gpus.h"
#include "features/dry_run/analyse.h"
#include "features/job/model.h"

struct trial {
  struct arena *arena;
  const struct report_process **processes, **end;
  struct report_dry_run *run;
};

#define EACH_PROCESS(trial, at) \
  for (const struct report_process **(at) = (trial)->processes; (at) < (trial)->end; (at)++)
#define EACH_DEVICE(process, at)                                                  \
  for (const struct report_emulated_device *(at) = (process)->emulation->devices; \
       (at) < (process)->emulation->devices + (process)->emulation->device_count; (at)++)

PRINTF_LIKE(3)
static void doubt(const struct trial *trial, const char *id, const char *format, ...) {
  struct buffer text = {.arena = trial->arena};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  *ARENA_APPEND(trial->arena, trial->run->doubts, trial->run->doubt_count) =
      (struct report_advice){id, text.text};
}

static bool has_used_a_device(const struct report_process *process) {
  EACH_DEVICE(process, device) if (device->used_bytes) return true;
  return false;
}

static bool was_alive_at(const struct report_process *process, int64_t unix_ns) {
  return process->start_unix_ns <= unix_ns &&
         (process->duration_ns < 0 || unix_ns - process->start_unix_ns <= process->duration_ns);
}

/* The peaks on one device of the processes that were alive together. */
struct load {
  int64_t used_bytes, outside_bytes, doubt_bytes, allowance_bytes[ALLOWANCE_KINDS];
  size_t sharers;
  const struct report_emulated_device *largest;
};

static int64_t most_bytes(const struct load *load) {
  return load->used_bytes + load->outside_bytes + load->doubt_bytes;
}

/* Processes that are ever alive together are so when the last of them starts. */
static struct load load_at_start(const struct trial *trial, const struct report_process *starter,
                                 int64_t index) {
  struct load load = {0};
  EACH_PROCESS(trial, at) EACH_DEVICE(*at, device) {
    if (device->index != index || !was_alive_at(*at, starter->start_unix_ns)) continue;
    load.sharers++;
    load.used_bytes += device->used_bytes;
    load.doubt_bytes += device->doubt_bytes;
    for (int kind = 0; kind < ALLOWANCE_KINDS; kind++) {
      load.allowance_bytes[kind] += device->allowance_bytes[kind];
      load.outside_bytes += device->allowance_bytes[kind];
    }
    if (!load.largest || device->used_bytes > load.largest->used_bytes) load.largest = device;
  }
  return load;
}

static void describe(const struct trial *trial, const struct load *load, bool has_several) {
  struct report_dry_run *run = trial->run;
  run->needed_bytes = load->used_bytes + load->outside_bytes;
  run->outside_bytes = load->outside_bytes;
  run->doubt_bytes = load->doubt_bytes;
  memcpy(run->allowance_bytes, load->allowance_bytes, sizeof run->allowance_bytes);
  struct buffer where = {.arena = trial->arena};
  if (load->largest->peak_in) buffer_printf(&where, "in %s", load->largest->peak_in);
  if (has_several || load->sharers > 1)
    buffer_printf(&where, "%son GPU %lld", where.length ? ", " : "",
                  (long long)load->largest->index);
  if (load->sharers > 1) buffer_printf(&where, ", which %zu processes share", load->sharers);
  run->where = where.text;
}

/* Returns whether a device surely overflowed. */
static bool weigh(const struct trial *trial) {
  struct report_dry_run *run = trial->run;
  struct load fullest = {0};
  bool has_several = false, overflows = false;
  EACH_PROCESS(trial, at) EACH_DEVICE(*at, device) {
    struct load load = load_at_start(trial, *at, device->index);
    has_several |= fullest.largest && fullest.largest->index != device->index;
    overflows |= device->sure_bytes > run->capacity_bytes;
    if (load.used_bytes && most_bytes(&load) > most_bytes(&fullest)) fullest = load;
  }
  if (!fullest.largest) {
    doubt(trial, "device_unused",
          "The job put nothing on the GPU. Is its framework built for CUDA?");
    return false;
  }
  describe(trial, &fullest, has_several);
  if (overflows || most_bytes(&fullest) <= run->capacity_bytes) return overflows;
  if (run->needed_bytes - run->doubt_bytes <= run->capacity_bytes) {
    doubt(trial, DRY_RUN_TOO_CLOSE, "That is within the doubt of the allowances.");
  } else if (fullest.sharers > 1) {
    doubt(trial, "device_shared", "That is the sum of their peaks, which may not come together.");
  } else {
    doubt(trial, "overflow_guessed", "It went past the capacity only after a size was guessed.");
  }
  return false;
}

static const char *fault_of(struct arena *arena, const struct report_process *process) {
  if (process->ending)
    return job_ended_well(process->ending) ? NULL : job_ending_label(arena, process->ending);
  if (process->state == STATE_RUNNING) return "it is still running";
  return process->state == STATE_DIED ? "it died" : NULL;
}

/* A launcher or a script may hide the failure of the process that did the work, and the other way
 * round a job may fail before its largest part has begun. */
static void check_endings(const struct trial *trial) {
  const struct report_job *job = (*trial->processes)->ties ? (*trial->processes)->ties->job : NULL;
  const struct report_ending *ending = job && job->member_count ? job->members->ending : NULL;
  const char *fault = ending && !job_ended_well(ending) ? job_ending_label(trial->arena, ending)
                      : job && !job->finished           ? "its end was not seen"
                                                        : NULL;
  EACH_PROCESS(trial, at) if (!fault && has_used_a_device(*at)) fault = fault_of(trial->arena, *at);
  if (fault)
    doubt(trial, "job_failed",
          "The job did not end well (%s), so it may not have reached its peak.", fault);
}

static void add_once(struct arena *arena, const char ***texts, size_t *count, const char *text) {
  for (size_t i = 0; i < *count; i++)
    if (strcmp((*texts)[i], text) == 0) return;
  *ARENA_APPEND(arena, *texts, *count) = text;
}

static void check_calls(const struct trial *trial) {
  enum { MAX_NAMED = 4 };
  struct report_dry_run *run = trial->run;
  EACH_PROCESS(trial, at) for (size_t i = 0; i < (*at)->emulation->unknown_call_count; i++) {
    add_once(trial->arena, &run->unknown_calls, &run->unknown_call_count,
             (*at)->emulation->unknown_calls[i]);
  }
  struct buffer names = {.arena = trial->arena};
  for (size_t i = 0; i < LESSER(run->unknown_call_count, MAX_NAMED); i++)
    buffer_printf(&names, "%s%s", i ? ", " : "", run->unknown_calls[i]);
  if (run->unknown_call_count > MAX_NAMED)
    buffer_printf(&names, " and %zu more", run->unknown_call_count - MAX_NAMED);
  if (run->unknown_call_count)
    doubt(trial, "unknown_call", "The emulated GPU refused what it does not know: %s.", names.text);
}

static int sizing_first(const void *a, const void *b) {
  return COMPARE(((const struct report_guess *)b)->decides_size,
                 ((const struct report_guess *)a)->decides_size);
}

static void add_guess(const struct trial *trial, const struct report_guess *guess) {
  struct report_dry_run *run = trial->run;
  struct report_guess *at = run->guesses, *end = at + run->guess_count;
  while (at < end && (at->line != guess->line || strcmp(at->file, guess->file) != 0)) at++;
  if (at == end) at = ARENA_APPEND(trial->arena, run->guesses, run->guess_count);
  if (!at->decides_size) *at = *guess;
}

static void check_guesses(const struct trial *trial) {
  struct report_dry_run *run = trial->run;
  bool decides_size = false;
  EACH_PROCESS(trial, at) {
    decides_size |= (*at)->emulation->record.has_sizing_guess;
    for (size_t i = 0; i < (*at)->emulation->guess_count; i++)
      add_guess(trial, &(*at)->emulation->guesses[i]);
  }
  arena_sort(trial->arena, run->guesses, run->guess_count, sizeof *run->guesses, sizing_first);
  if (decides_size)
    doubt(trial, "size_guessed", "A size follows from a value that was not computed.");
}

static void check_steps_and_ranks(const struct trial *trial) {
  struct report_dry_run *run = trial->run;
  bool was_rising = false;
  EACH_PROCESS(trial, at) {
    const struct capture_dry_run *record = &(*at)->emulation->record;
    run->ranks = GREATER(run->ranks, record->joined_ranks);
    if (!has_used_a_device(*at) && !record->was_ended) continue;
    run->steps = GREATER(run->steps, (*at)->steps);
    run->was_ended |= record->was_ended;
    run->has_trained |= record->has_trained;
    was_rising |= record->was_ended && record->was_rising;
  }
  if (was_rising)
    doubt(trial, "still_rising",
          "Memory was still rising when the job was ended. Give more --steps.");
  run->is_lower_bound = run->doubt_count;
  int64_t asked = (*trial->processes)->emulation->record.asked_ranks;
  if (asked > 1 && asked != run->ranks)
    doubt(trial, "ranks_differ",
          "It ran as %s rank%s, not %s. --ranks needs a script that joins an NCCL group, started "
          "without a launcher.",
          number_count(run->ranks).text, run->ranks == 1 ? "" : "s", number_count(asked).text);
}

static void list_gaps(const struct trial *trial) {
  static const char *const gaps[GAP_KINDS] = {
      [GAP_MANAGED] = "managed memory, which takes the GPU's only while there is room",
      [GAP_POOLS] = "what the pools of cudaMallocAsync keep beyond what is in use",
      [GAP_GRAPHS] = "what the driver keeps for each CUDA graph, beside its tensors",
  };
  EACH_PROCESS(trial, at) for (int gap = 0; gap < GAP_KINDS; gap++) {
    if ((*at)->emulation->record.gaps >> gap & 1)
      add_once(trial->arena, &trial->run->not_modelled, &trial->run->not_modelled_count, gaps[gap]);
  }
}

struct report_dry_run *dry_run_judge(struct arena *arena, const struct report_process **processes,
                                     size_t count) {
  const struct report_emulation *first = (*processes)->emulation;
  const struct gpu *gpu = gpus_find(first->gpu);
  int64_t capacity_bytes = first->record.capacity_bytes;
  struct report_dry_run *run = ARENA_NEW(arena, struct report_dry_run, 1);
  *run = (struct report_dry_run){
      .gpu = first->gpu,
      .product =
          gpu ? gpu->product : arena_printf(arena, "GPU of %s", number_bytes(capacity_bytes).text),
      .ranks = 1,
      .capacity_bytes = capacity_bytes,
      .needed_bytes = REPORT_UNMEASURED,
      .outside_bytes = REPORT_UNMEASURED,
      .doubt_bytes = REPORT_UNMEASURED};
  const struct trial trial = {arena, processes, processes + count, run};
  check_calls(&trial);
  check_endings(&trial);
  check_steps_and_ranks(&trial);
  /* What one of fewer ranks needs is no bound on what one of more does. */
  int64_t asked_ranks = first->record.asked_ranks;
  bool is_as_asked = asked_ranks <= 1 || asked_ranks == run->ranks;
  check_guesses(&trial);
  list_gaps(&trial);
  bool overflows = weigh(&trial) && is_as_asked;
  run->verdict = overflows          ? DRY_RUN_DOES_NOT_FIT
                 : run->doubt_count ? DRY_RUN_CANNOT_TELL
                                    : DRY_RUN_FITS;
  run->fits = run->verdict == DRY_RUN_FITS;
  return run;
}

static bool are_of_one_run(const struct report_process *a, const struct report_process *b) {
  return a->origin_unix_ns == b->origin_unix_ns && a->origin_pid == b->origin_pid;
}

/* Once its first process has ended, a dry run kills the others, such as a loader's workers. One
 * reading can find the first alive and then the others gone. */
static bool was_left_over(const struct report_process *process) {
  const struct report_job *job = process->ties->job;
  const struct report_member *member = process->ties->member;
  const struct report_ending *ending = process->ending;
  if (process->state != STATE_DIED || !job || !job->finished || member == job->members)
    return false;
  if (!member) return !ending;
  return (member->ended_ns < 0 || member->ended_ns >= job->members->last_ns) &&
         (!ending || (ending->signal == SIGKILL && !ending->oom_killed));
}

/* One that used a GPU may not have reached its peak, so its death stays in the report. */
static void dismiss(struct arena *arena, struct report_process *process) {
  if (!was_left_over(process) || (process->emulation && has_used_a_device(process))) return;
  process->state = STATE_EXITED;
  process->ending = ARENA_NEW(arena, struct report_ending, 1);
  *process->ending = (struct report_ending){REPORT_UNMEASURED, SIGKILL, .dismissed = true};
  if (process->ties->member) process->ties->member->ending = process->ending;
}

/* A process whose capture was loaded only as an outline has no emulation, and never used a device.
 */
void dry_run_judge_all(struct arena *arena, struct report *report) {
  struct report_process *all = report->processes;
  bool *is_judged = ARENA_NEW(arena, bool, report->process_count);
  for (size_t first = 0; first < report->process_count; first++) {
    if (is_judged[first] || !all[first].emulation) continue;
    const struct report_process **processes = NULL;
    size_t count = 0;
    for (size_t i = first; i < report->process_count; i++)
      if (all[i].emulation && are_of_one_run(&all[first], &all[i]))
        // NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers
        *ARENA_APPEND(arena, processes, count) = &all[i];
    struct report_dry_run *run = dry_run_judge(arena, processes, count);
    for (size_t i = 0; i < report->process_count; i++) {
      if (!are_of_one_run(&all[first], &all[i])) continue;
      all[i].dry_run = run;
      dismiss(arena, &all[i]);
      is_judged[i] = true;
    }
  }
}
