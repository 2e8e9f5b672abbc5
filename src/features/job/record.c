#include "features/job/record.h"

#include "base/sys.h"
#include "capture/writer.h"
#include "features/job/format.h"
#include "guest/lock.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

/* A capture must not grow with run time. */
enum { MAX_CHILD_SIGNALS = 512 };

static struct capture_life *life;
static size_t child_signals;

static void restart(void) {
  child_signals = 0;
  if (!(life = capture_begin(RECORD_LIFE, sizeof *life))) return;
  life->exit_code = -1;
  if (capture_header->forked && recorder.heap)
    life->inherited_heap_bytes = LOAD(recorder.heap->record->peak_bytes);
  capture_commit();
}

void job_note_exit(int status) {
  if (recorder_is_ours() && life) STORE(life->exit_code, status & 0xFF);
}

void job_note_own_signal(int signal) {
  if (recorder_is_ours() && life) STORE(life->own_signal, signal);
}

void job_note_child_signal(pid_t pid, int signal) {
  bool interrupts_recorder = local.inside || (local.thread && !local.open);
  if (interrupts_recorder || !recorder_is_ours() || !capture_is_file()) return;
  GUARDED(guard) {
    registry_lock();
    struct capture_child_signal *record = child_signals++ < MAX_CHILD_SIGNALS
                                              ? capture_begin(RECORD_CHILD_SIGNAL, sizeof *record)
                                              : NULL;
    if (record) {
      record->pid = pid;
      record->signal = signal;
      record->unix_ns = sys_clock_ns(CLOCK_REALTIME);
      capture_commit();
    }
    registry_unlock();
  }
}

const struct observer job_observer = {.restart = restart};
