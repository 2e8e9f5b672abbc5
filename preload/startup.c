/* Start-up: tells the recorder about the process, and arranges for the report at exit. The
 * recorder may be running before the constructor, since earlier constructors allocate. */
#include <errno.h>
#include <string.h>

#include "heap/allocator.h"
#include "loader/environment.h"
#include "loader/symbols.h"
#include "process/exit_report.h"
#include "process/fork.h"
#include "process/sanitizer.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"

/* Of two preloaded copies of the library, the later one only passes calls on. */
bool recorder_may_start(void) {
  static enum { UNKNOWN, FIRST, LATER } place;
  if (!sanitizer_allows_start()) return false;
  if (LOAD(place) == UNKNOWN) {
    symbols_start();
    const void *first = symbols_first("memspy_op_push");
    STORE(place, symbols_is_ours(first) || !first ? FIRST : LATER);
  }
  return LOAD(place) == FIRST;
}

void recorder_describe_host(struct recorder_host *host) {
  const struct allocator_facts *facts = allocator_facts();
  *host = (struct recorder_host){.arguments = environment_arguments(),
                                 .environment = environment_now(),
                                 .watches_heap = facts->calls_reach_us,
                                 .glibc_heap = facts->is_glibc};
  if (host->watches_heap) return;
  const char *ahead = facts->ahead ? symbols_object_name(facts->ahead) : "";
  if (strcmp(ahead, "libc.so.6") == 0) {
    notes_warn("heap_unwatched",
               "The heap is not watched: libmemspy.so was not preloaded. Set LD_PRELOAD.");
  } else if (*ahead) {
    notes_warn("heap_unwatched",
               "The heap is not watched: %s serves malloc. Put libmemspy.so first in LD_PRELOAD.",
               ahead);
  } else {
    notes_warn("heap_unwatched",
               "The heap is not watched: the program has a malloc of its own built in.");
  }
}

__attribute__((constructor(101))) static void start(void) {
  int saved_errno = errno;
  allocator_probe();
  sanitizer_note_start();
  struct guard guard;
  if (guard_enter(&guard)) {
    if (recorder.origin.assignment) environment_put(recorder.origin.assignment);
    guard_leave(&guard);

    bool before = guard_begin_own_calls();
    fork_add_handlers();
    exit_report_arrange();
    guard_end_own_calls(before);
  }
  errno = saved_errno;
}
