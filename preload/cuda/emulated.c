/* What the GPU of a dry run tells and asks the recorder. It calls from beneath the other hooks. */
#include <stdio.h>
#include <unistd.h>

#include "common/hook.h"
#include "cuda/hooks.h"
#include "features/cuda/record.h"
#include "features/dry_run/record.h"

static bool would_retry(int ordinal) {
  bool would = false;
  if (cuda_local.in_driver)
    GUARDED(guard) would = cuda_would_retry(ordinal, cuda_local.driver_caller);
  return would;
}

static void peak(int index, int ordinal, const struct device_level *level) {
  GUARDED(guard) dry_run_see_peak(index, ordinal, level);
}

static void unknown_call(const char *name) { GUARDED(guard) dry_run_see_unknown_call(name); }
static void gap(enum device_gap kind) { GUARDED(guard) dry_run_see_gap(kind); }
static void communicator(int ranks) { GUARDED(guard) dry_run_see_communicator(ranks); }

/* No handler of the program's runs, since those save checkpoints and wait for other ranks. */
static void launch(void) {
  if (LIKELY(!dry_run_has_seen_enough())) return;
  GUARDED(guard) dry_run_note_end();
  (void)fflush(stdout);
  _exit(0);
}

HOOK const struct device_listener memspy_device_listener = {would_retry, peak,         unknown_call,
                                                            gap,         communicator, launch};
