#include "process/sanitizer.h"

#include <unistd.h>

#include "base/sys.h"
#include "common/hook.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

/* Only the addresses matter: the loader leaves them NULL without the sanitizer. */
#define MARKER(name, symbol) __attribute__((weak)) HOOK void name(void) __asm__(symbol)
MARKER(has_sanitizer_heap, "__sanitizer_get_current_allocated_bytes");
MARKER(has_tsan, "__tsan_init");
MARKER(has_msan, "__msan_init");

static bool constructed;

/* A sanitizer allocates during its set-up, when the libc functions that it replaces do not work
 * yet. TSan and MSan see our calls of those but not our own stores, and would report false faults.
 */
bool sanitizer_allows_start(void) {
  return !has_tsan && !has_msan && (!has_sanitizer_heap || LOAD(constructed));
}

void sanitizer_note_start(void) {
  static const char refusal[] =
      "memspy: a program with ThreadSanitizer or MemorySanitizer runs unwatched.\n";
  STORE(constructed, true);
  if (!sanitizer_allows_start()) {
    sys_write_all(STDERR_FILENO, refusal, sizeof refusal - 1);
  } else if (has_sanitizer_heap) {
    GUARDED(guard) {
      notes_warn("sanitizer",
                 "The program has a sanitizer: what its libraries allocated as they started is not "
                 "counted.");
    }
  }
}

/* A sanitizer in a shared library takes its defaults from these, so the environment stays as it is.
 * Its quick way to a block's stack would stop at our hooks, which keep no frame pointer. */
#define WHOLE_STACKS "fast_unwind_on_malloc=0"
HOOK const char *asan_defaults(void) __asm__("__asan_default_options");
HOOK const char *lsan_defaults(void) __asm__("__lsan_default_options");

/* ASan ends the program unless it was loaded first, for fear that its hooks are bypassed. Ours all
 * forward to it. */
HOOK const char *asan_defaults(void) { return WHOLE_STACKS ":verify_asan_link_order=0"; }
HOOK const char *lsan_defaults(void) { return WHOLE_STACKS; }
