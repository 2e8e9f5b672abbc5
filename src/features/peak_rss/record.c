/* Keeps the kernel's high-water mark of RSS. The kernel misses no peak, so the mark is read at the
 * end, and with a capture file also now and then, in case the process is killed. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/peak_rss/format.h"
#include "guest/budget.h"
#include "guest/lock.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"

static const struct budget_rule following = {
    .share = 2000, .min_gap_ns = 5000000, .max_rise_ns = 50000};

static struct lock lock;
static struct capture_peak_rss *record;
static struct budget budget;
static int64_t inherited_bytes; /* what getrusage gave at the start */

static int64_t usage_bytes(void) {
  struct rusage usage;
  return !sys_may_be_filtered() && getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss * KIB : 0;
}

/* getrusage needs no /proc, but after an exec it starts at the earlier image's mark. So it is the
 * second choice, and counts only once it has risen. */
static int64_t read_mark(void) {
  int64_t mark_kib = sys_status_number("\nVmHWM:");
  if (mark_kib >= 0) return mark_kib * KIB;
  int64_t bytes = usage_bytes();
  return bytes > inherited_bytes ? bytes : 0;
}

/* Under the lock, with signals blocked. */
static void keep_mark(bool is_final) {
  int64_t bytes = read_mark();
  if (bytes && !record) {
    registry_lock();
    if ((record = capture_begin(RECORD_PEAK_RSS, sizeof *record))) capture_commit();
    registry_unlock();
  }
  if (!bytes || !record) return;
  STORE(record->bytes, GREATER(record->bytes, bytes));
  if (is_final) STORE(record->is_final, true);
}

static void on_report(bool at_exit) {
  bool is_unread = at_exit && recorder.options.report_off && !capture_is_file();
  if (is_unread || !recorder_has(FEATURE_RESIDENT)) return;
  uint64_t mask = sys_block_signals();
  lock_take(&lock);
  keep_mark(at_exit);
  lock_release(&lock);
  sys_restore_signals(mask);
}

/* A process that leaves by _exit has no report. */
static void on_work_ended(void) {
  if (capture_is_file()) on_report(true);
}

static void follow(void) {
  if (!capture_is_file() || !recorder_has(FEATURE_RESIDENT) ||
      !budget_allows(&budget, following, sys_clock_ns(CLOCK_MONOTONIC_COARSE)))
    return;
  int64_t began_ns = sys_clock_ns(CLOCK_MONOTONIC);
  uint64_t mask = sys_block_signals();
  if (lock_try(&lock)) {
    keep_mark(false);
    budget_charge(&budget, following, began_ns, sys_clock_ns(CLOCK_MONOTONIC));
    lock_release(&lock);
  }
  sys_restore_signals(mask);
}

static void on_tick(struct space *space) {
  (void)space;
  follow();
}

static void on_restart(void) {
  record = NULL;
  budget = (struct budget){0};
  bool needs_start = !capture_header->forked && recorder_has(FEATURE_RESIDENT);
  inherited_bytes = needs_start ? usage_bytes() : 0;
}

const struct observer peak_rss_observer = {.restart = on_restart,
                                           .tick = on_tick,
                                           .step = follow,
                                           .work_ended = on_work_ended,
                                           .report = on_report};
