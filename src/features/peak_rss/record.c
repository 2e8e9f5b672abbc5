/* Polls RSS for all features, and keeps the kernel's high-water mark of it. The kernel misses no
 * peak, so the mark is saved at the end, and with a capture file also at each reading, in case the
 * process is killed. */
#include "features/peak_rss/record.h"

#include <sys/resource.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/peak_rss/format.h"
#include "guest/lock.h"
#include "guest/proc/quick_smaps.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"

static struct lock lock;
static struct capture_peak_rss *record;
static struct rss_reading latest; /* threads race for it, and any recent figure will do */
static int64_t inherited_bytes;   /* what getrusage gave at the start */

static int64_t usage_bytes(void) {
  struct rusage usage;
  return !sys_may_be_filtered() && getrusage(RUSAGE_SELF, &usage) == 0 ? usage.ru_maxrss * KIB : 0;
}

/* getrusage is quick and needs no /proc, but after an exec it starts at the earlier image's mark.
 * So it counts only once it has risen. */
static int64_t read_mark(void) {
  int64_t bytes = usage_bytes();
  return bytes > inherited_bytes ? bytes : not_below_zero(sys_status_number("\nVmHWM:")) * KIB;
}

/* Under the lock, with signals blocked. */
static void keep_mark(int64_t bytes, bool is_final) {
  if (bytes && !record) {
    registry_lock();
    if ((record = capture_begin(RECORD_PEAK_RSS, sizeof *record))) capture_commit();
    registry_unlock();
  }
  if (!bytes || !record) return;
  STORE(record->bytes, GREATER(record->bytes, bytes));
  if (is_final) STORE(record->is_final, true);
}

struct rss_reading rss_latest(void) {
  return (struct rss_reading){LOAD(latest.bytes), LOAD(latest.anonymous_bytes),
                              LOAD(latest.peak_bytes)};
}

struct rss_reading rss_read(void) {
  if (!recorder_has(FEATURE_RESIDENT)) return (struct rss_reading){0};
  uint64_t mask = sys_block_signals();
  struct rss_counters counters = quick_smaps_counters();
  struct rss_reading now = {counters.anonymous_bytes + counters.file_bytes,
                            counters.anonymous_bytes, read_mark()};
  sys_restore_signals(mask);
  STORE(latest.bytes, now.bytes);
  STORE(latest.anonymous_bytes, now.anonymous_bytes);
  STORE(latest.peak_bytes, now.peak_bytes);
  return now;
}

struct rss_reading rss_poll(enum urgency urgency) {
  if (!recorder_has(FEATURE_RESIDENT) || !budget_allows(CHORE_RSS, urgency))
    return (struct rss_reading){0};
  struct budget_work work = budget_begin();
  uint64_t mask = sys_block_signals();
  struct rss_reading now = rss_read();
  if (capture_is_file() && lock_try(&lock)) {
    keep_mark(now.peak_bytes, false);
    lock_release(&lock);
  }
  sys_restore_signals(mask);
  budget_end(CHORE_RSS, work);
  return now;
}

static void on_report(bool at_exit) {
  bool is_unread = at_exit && recorder.options.report_off && !capture_is_file();
  if (is_unread || !recorder_has(FEATURE_RESIDENT)) return;
  uint64_t mask = sys_block_signals();
  lock_take(&lock);
  keep_mark(read_mark(), at_exit);
  lock_release(&lock);
  sys_restore_signals(mask);
}

/* A process that leaves by _exit has no report. */
static void on_work_ended(void) {
  if (capture_is_file()) on_report(true);
}

static void follow(void) { rss_poll(URGENCY_ROUTINE); }

static void on_restart(void) {
  record = NULL;
  latest = (struct rss_reading){0};
  bool needs_start = !capture_header->forked && recorder_has(FEATURE_RESIDENT);
  inherited_bytes = needs_start ? usage_bytes() : 0;
}

const struct observer peak_rss_observer = {
    .restart = on_restart, .time_passed = follow, .work_ended = on_work_ended, .report = on_report};
