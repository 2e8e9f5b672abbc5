#include "record/recorder.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/secrets.h"
#include "base/sys.h"
#include "capture/packing.h"
#include "capture/writer.h"
#include "guest/budget.h"
#include "record/blocks/blocks.h"
#include "record/blocks/failures.h"
#include "record/blocks/heap.h"
#include "record/blocks/mappings.h"
#include "record/ledger/notes.h"
#include "record/ledger/observer.h"
#include "record/sites/sites.h"
#include "record/sites/streams.h"
#include "record/threads/callers.h"

static struct capture_header identity;
static bool started;
static enum step_source step_source;

/* The file that was run may be a script, so the kernel's name for the program comes first. */
static void name_program(void) {
  static char path[PATH_MAX];
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
    (void)snprintf(path, sizeof path, "%s", (const char *)getauxval(AT_EXECFN));
  (void)snprintf(recorder.program, sizeof recorder.program, "%.255s", basename(path));
}

static bool kernel_wipes; /* the recorder's page and the block map's directory, in a forked child */

static bool read_settings(void) {
  sys_look_for_filter();
  kernel_wipes = !sys_may_be_filtered() &&
                 madvise(block_map_directory, sizeof block_map_directory, MADV_WIPEONFORK) == 0 &&
                 madvise(&recorder_page, sizeof recorder_page, MADV_WIPEONFORK) == 0;
  recorder_describe_host(&recorder.host);
  /* A setuid program must not write where its caller says. */
  char *const *environment = getauxval(AT_SECURE) ? NULL : recorder.host.environment;
  options_read(&recorder.options, environment, notes_warn);
  if (!origin_find(&recorder.origin, environment, &recorder.options)) return false;
  origin_resolve(&recorder.origin, recorder.options.capture);
  classes_start(&recorder.options);
  streams_start();
  /* The fast path counts a free only after the real one, which adds one block to a peak's error. So
   * it takes no block larger than the slack. */
  heap_fast_limit = LESSER(heap_fast_limit, (size_t)recorder.options.peak_slack_bytes);
  if (recorder.host.glibc_heap) block_map_granule_bits = 5;
  guard_start();
  name_program();

  secrets_mask_arguments(identity.command, sizeof identity.command, recorder.host.arguments);
  identity.keys_are_checked = true;
  gethostname(identity.host, sizeof identity.host - 1);
  (void)snprintf(identity.job, sizeof identity.job, "%s", recorder.origin.job);
  identity.rank = recorder.origin.rank;
  identity.origin_pid = recorder.origin.first_pid;
  identity.origin_unix_ns = recorder.origin.first_unix_ns;
  identity.disabled = recorder.options.disabled;
  if (*recorder.options.capture) sys_boot_id(identity.boot_id);
  return true;
}

static bool open_budget(void) {
  struct capture_budget *record = capture_begin(RECORD_BUDGET, sizeof *record);
  if (!record) return false;
  record->share_ppm = recorder.options.budget_ppm;
  capture_commit();
  budget_start(record, identity.start_clock_ns, budget_process_cpu_ns);
  return true;
}

static bool open_capture(void) {
  identity.pid = recorder_page.pid ? recorder_page.pid : getpid();
  identity.parent_pid = recorder_page.pid ? recorder_page.parent_pid : getppid();
  identity.forked = started;
  /* What a server forks may be a worker that only runs the model. */
  if (step_source == STEP_OF_REQUEST) step_source = STEP_OF_MODEL;
  identity.step_source = step_source;
  identity.start_unix_ns = sys_clock_ns(CLOCK_REALTIME);
  identity.start_clock_ns = sys_clock_ns(CLOCK_MONOTONIC);
  /* Only another process needs these, to see if we are alive. */
  if (*recorder.options.capture && !sys_is_restricted()) {
    struct stat namespace;
    identity.start_ticks = sys_start_ticks(identity.pid);
    identity.pid_namespace = stat("/proc/self/ns/pid", &namespace) == 0 ? namespace.st_ino : 0;
  }
  if (!capture_open(&identity, recorder.options.capture)) return false;
  notes_restart();
  if (!ops_restart() || !space_restart() || !sites_restart() || !open_budget()) return false;
  heap_fast_limit = LESSER(heap_fast_limit, sites_min_exact_bytes);
  return true;
}

/* The parent's capture may have moved on since the fork, so the child counts from its own copy
 * of the block maps. */
static void inherit_blocks(void) {
  callers_restart();
  thread_restart();
  struct thread *thread = local.thread ? local.thread : thread_acquire();
  if (thread && recorder.heap) heap_inherit(thread);
  if (thread && local.ended) thread_release(thread);
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    mappings_inherit(space);
    blocks_inherit(space);
    ledger_reset_space(space);
  }
  sites_reset();
}

static bool set_up(void) {
  if ((!started && !read_settings()) || !open_capture()) return false;
  if (started) inherit_blocks();
  started = true;
  if (recorder.host.watches_heap && !(recorder.heap = space_of_host(SOURCE_MALLOC))) return false;
  failures_restart();
  OBSERVERS_TELL(restart, );
  return true;
}

bool recorder_prepare(void) {
  if (!recorder_may_start()) return false;
  int state = RECORDER_NEW;
  uint64_t mask = sys_block_signals();
  /* Acquire pairs with the PUBLISH below. */
  if (__atomic_compare_exchange_n(&recorder_page.state, &state, RECORDER_PREPARING, false,
                                  __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE)) {
    lock_next_generation();
    registry_lock();
    state = set_up() ? RECORDER_READY : RECORDER_FAILED;
    registry_unlock();
    PUBLISH(recorder_page.state, state);
  }
  sys_restore_signals(mask);
  for (; state == RECORDER_PREPARING; state = ACQUIRE(recorder_page.state))
    syscall(SYS_sched_yield);
  return state == RECORDER_READY;
}

void recorder_note_fork(void) {
  callers_restart();
  bool restricted = sys_is_restricted();
  recorder_page.pid = restricted ? 0 : getpid();
  recorder_page.parent_pid = restricted ? 0 : getppid();
  bool has_restarted = restricted ? kernel_wipes : identity.pid == recorder_page.pid;
  if (recorder_page.state == RECORDER_NEW || has_restarted) return;
  recorder_page.state = RECORDER_NEW;
  block_map_wipe_directory();
}

bool recorder_is_ours(void) {
  return recorder_is_ready() && (sys_is_restricted() || identity.pid == getpid());
}

/* A process that may be the user's own program keeps a file of its own. A fork's peak says little,
 * since it counts what was inherited. */
static bool is_helper(void) {
  enum { MIN_PROGRAM_BYTES = 8 << 20 };
  if (identity.pid == identity.origin_pid || identity.pid == recorder.origin.leader_pid ||
      LOAD(capture_header->steps))
    return false;
  const struct space *space;
  for (uint32_t id = 0; !identity.forked && (space = space_by_id(id)); id++)
    if (LOAD(space->record->peak_bytes) >= MIN_PROGRAM_BYTES) return false;
  return true;
}

void recorder_mark(enum capture_state state) {
  if (!recorder_is_ours()) return;
  STORE(capture_header->end_clock_ns, state == CAPTURE_RUNNING ? 0 : sys_clock_ns(CLOCK_MONOTONIC));
  STORE(capture_header->state, state);
  if (state == CAPTURE_RUNNING) {
    packing_take_back();
  } else if (is_helper()) {
    packing_put_away();
  }
}

static void step(void) {
  SHARED_ADD(capture_header->steps, 1);
  observers_tell_time();
  OBSERVERS_TELL(step, );
  if (LOAD(recorder.has_stepped)) return;
  STORE(recorder.has_stepped, true);
  thread_forget_shortcuts();
}

enum step_source recorder_claim_steps(enum step_source source) {
  enum step_source before = LOAD(step_source);
  while (before < source && !__atomic_compare_exchange_n(&step_source, &before, source, true,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  if (before < source) STORE(capture_header->step_source, source);
  return before;
}

bool recorder_step(enum step_source source) {
  enum step_source before = recorder_claim_steps(source);
  if (before > source) return false;
  /* A program's first memspy_step usually comes just after the model has ended the same step. */
  if (source != STEP_OF_PROGRAM || before != STEP_OF_MODEL || !LOAD(capture_header->steps)) step();
  return true;
}

void recorder_set_startup(bool active) {
  if (__atomic_exchange_n(&recorder.in_startup, active, __ATOMIC_RELAXED) != active)
    thread_forget_shortcuts();
}

void recorder_end_work(void) {
  static uint32_t ended_generation; /* a forked child's work ends anew */
  bool interrupts_recorder = local.inside || (local.thread && !local.open && !local.slow_calls);
  if (interrupts_recorder) return;
  GUARDED(guard) {
    uint32_t generation = lock_generation();
    if (!recorder_is_ours() ||
        __atomic_exchange_n(&ended_generation, generation, __ATOMIC_RELAXED) == generation)
      continue;
    const struct space *space;
    for (uint32_t id = 0; (space = space_by_id(id)); id++) ledger_save_before_teardown(space);
    sites_end_work();
    PUBLISH(capture_header->work_end_clock_ns, sys_clock_ns(CLOCK_MONOTONIC));
    OBSERVERS_TELL(work_ended, );
  }
}

void recorder_reset(void) {
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    lock_take(&space->lock);
    registry_lock();
    ledger_reset_space(space);
    registry_unlock();
    lock_release(&space->lock);
  }
  sites_reset();
  STORE(capture_header->steps, 0);
  STORE(capture_header->reset_clock_ns, sys_clock_ns(CLOCK_MONOTONIC));
  SHARED_ADD(capture_header->resets, 1);
  OBSERVERS_TELL(reset, );
}

void recorder_measure(bool at_exit) { OBSERVERS_TELL(report, at_exit); }
