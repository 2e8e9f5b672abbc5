#include "features/dry_run/record.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/utf8.h"
#include "capture/writer.h"
#include "features/dry_run/record_steps.h"
#include "record/ledger/observer.h"
#include "record/recorder.h"

static struct device_settings settings;

/* The registry lock guards it. */
static struct state {
  struct capture_dry_run *record; /* NULL outside a dry run */
  struct capture_emulated_device *devices[DEVICE_MAX_COUNT];
  struct capture_unknown_call *calls[CAPTURE_MAX_UNKNOWN_CALLS];
  struct capture_guess *guesses[CAPTURE_MAX_GUESSES];
  bool has_used_device, has_seen_enough;
  struct steps steps;
} state;

const struct device_settings *dry_run_settings(void) { return state.record ? &settings : NULL; }

static void *begin(uint32_t type, size_t bytes) {
  void *record = capture_begin(type, bytes);
  if (!record) capture_lose(LOSS_NO_MEMORY);
  return record;
}

static void put_level(struct capture_emulated_device *record, const struct device_level *level) {
  int64_t least_bytes = level->used_bytes - level->doubt_bytes;
  for (int kind = 0; kind < ALLOWANCE_KINDS; kind++) {
    STORE(record->allowance_bytes[kind], level->allowance_bytes[kind]);
    least_bytes += level->allowance_bytes[kind];
  }
  STORE(record->used_bytes, level->used_bytes);
  STORE(record->doubt_bytes, level->doubt_bytes);
  if (!state.record->has_sizing_guess)
    STORE(record->sure_bytes, GREATER(record->sure_bytes, least_bytes));
}

void dry_run_see_peak(int index, int ordinal, const struct device_level *level) {
  if (!state.record) return;
  registry_lock();
  struct capture_emulated_device **device = &state.devices[ordinal];
  if (!*device && (*device = begin(RECORD_EMULATED_DEVICE, sizeof **device))) {
    (*device)->index = (uint32_t)index;
    (*device)->ordinal = (uint32_t)ordinal;
    capture_commit();
  }
  if (*device) put_level(*device, level);
  state.has_used_device |= level->used_bytes > 0;
  registry_unlock();
}

void dry_run_see_unknown_call(const char *name) {
  if (!state.record) return;
  size_t length = utf8_cut(name, CAPTURE_MAX_NAME);
  registry_lock();
  struct capture_unknown_call **at = state.calls, **end = at + CAPTURE_MAX_UNKNOWN_CALLS;
  while (at < end && *at && strncmp((*at)->name, name, length + !name[length]) != 0) at++;
  if (at < end && !*at && (*at = begin(RECORD_UNKNOWN_CALL, sizeof **at + length + 1))) {
    memcpy((*at)->name, name, length);
    capture_commit();
  }
  registry_unlock();
}

void dry_run_see_gap(enum device_gap gap) {
  if (state.record) __atomic_fetch_or(&state.record->gaps, 1U << gap, __ATOMIC_RELAXED);
}

void dry_run_see_communicator(int ranks) {
  if (!state.record) return;
  registry_lock();
  STORE(state.record->joined_ranks, GREATER(state.record->joined_ranks, (uint32_t)ranks));
  registry_unlock();
}

void dry_run_see_guess(const char *file, uint32_t line, const char *what, bool decides_size) {
  if (!state.record) return;
  size_t length = utf8_cut(file, PATH_MAX);
  registry_lock();
  if (decides_size) STORE(state.record->has_sizing_guess, true);
  struct capture_guess **at = state.guesses, **end = at + CAPTURE_MAX_GUESSES;
  while (at < end && *at && ((*at)->line != line || strcmp((*at)->file, file) != 0)) at++;
  bool is_new = at < end && !*at && (*at = begin(RECORD_GUESS, sizeof **at + length + 1));
  if (is_new) {
    (*at)->line = line;
    memcpy((*at)->file, file, length);
  }
  /* Of a line's guesses, the one that decides a size is the one to tell of. */
  if (at < end && *at && (is_new || (decides_size && !(*at)->decides_size))) {
    (*at)->decides_size = decides_size;
    memset((*at)->what, 0, sizeof(*at)->what);
    memcpy((*at)->what, what, utf8_cut(what, sizeof(*at)->what - 1));
  }
  if (is_new) capture_commit();
  registry_unlock();
}

bool dry_run_has_seen_enough(void) { return LOAD(state.has_seen_enough); }

void dry_run_note_end(void) { STORE(state.record->was_ended, true); }

/* A process is ended at its next launch, so one that has no more work gets to print its results.
 * One that launches nothing is ended here, a step later. A loader's worker has steps too, but it
 * neither trains nor uses a device. */
static void on_step(void) {
  if (!state.record) return;
  if (dry_run_has_seen_enough()) {
    dry_run_note_end();
    recorder_mark(CAPTURE_EXITED);
    syscall(SYS_exit_group, 0);
  }
  struct step step = steps_measure();
  registry_lock();
  steps_add(&state.steps, step);
  STORE(state.record->has_trained, step.has_trained);
  if ((step.has_trained || state.has_used_device) &&
      steps_are_enough(&state.steps, settings.steps)) {
    STORE(state.record->was_rising, steps_are_rising(&state.steps));
    STORE(state.has_seen_enough, true);
  }
  registry_unlock();
}

static void restart(void) {
  static bool has_looked;
  if (!has_looked &&
      !device_settings_read(options_find(recorder.host.environment, DEVICE_VARIABLE), &settings))
    settings = (struct device_settings){0};
  has_looked = true;
  if (!*settings.gpu) return;
  /* The emulated GPU knows nothing of a kernel, so its occupancy would be made up. */
  recorder.options.disabled |= 1U << FEATURE_KERNELS;
  state = (struct state){begin(RECORD_DRY_RUN, sizeof *state.record)};
  if (!state.record) return;
  memcpy(state.record->gpu, settings.gpu, sizeof settings.gpu);
  state.record->capacity_bytes = settings.capacity_bytes;
  state.record->asked_ranks = (uint32_t)settings.ranks;
  capture_commit();
}

const struct observer dry_run_observer = {.restart = restart, .step = on_step};
