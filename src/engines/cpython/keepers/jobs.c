/* The looks at the program's objects, as jobs of the interpreter. */
#include <errno.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "engines/cpython/api/calls.h"
#include "engines/cpython/interpreter/interpreter.h"
#include "engines/cpython/keepers/count.h"
#include "engines/cpython/keepers/garbage.h"
#include "engines/cpython/keepers/search.h"
#include "engines/cpython/keepers/variables.h"
#include "engines/cpython/keepers/walk/literals.h"
#include "engines/cpython/keepers/walk/native.h"
#include "engines/cpython/keepers/walk/types.h"
#include "engines/cpython/stacks/record.h"
#include "features/keepers/record.h"
#include "features/lifetimes/record_looks.h"
#include "record/threads/guard.h"

enum { COUNT_LIMIT_NS = 200000000, NAMING_LIMIT_NS = 20000000, LONG_CALL_NS = 200000000 };

struct look {
  void (*run)(bool at_exit);
  void (*charge)(int64_t cost_ns);
  int64_t limit_ns;
  bool at_exit;
};

static int look_now(void *first_object, void *context) {
  (void)first_object;
  const struct look *look = context;
  if (!graph_open(look->limit_ns)) return 0;
  types_forget();
  literals_forget();
  native_forget();
  look->run(look->at_exit);
  int64_t cost_ns = graph_close();
  GUARDED(guard) look->charge(cost_ns);
  return 0;
}

/* Without a GIL, the other threads are stopped for as long as the interpreter visits its objects.
 * So the whole look is taken at the first of them. */
static void take_look(struct look look) {
  int saved_errno = errno;
  if (!python_layout.free_threaded) {
    look_now(NULL, &look);
  } else if (python_api.visit_objects) {
    python_api.visit_objects(look_now, &look);
  }
  errno = saved_errno;
}

enum { WANTS_SEARCH = 1, WANTS_COUNT = 2, WANTS_NAMES = 4 };
static const struct look naming = {name_large_blocks, lifetimes_end_look, NAMING_LIMIT_NS};
static bool has_named;
static unsigned wanted;
static int64_t wanted_since_ns;

static void look_if_wanted(void) {
  if (LIKELY(!LOAD(wanted)) || !python_may_read_objects()) return;
  unsigned taken = __atomic_exchange_n(&wanted, 0, __ATOMIC_RELAXED);
  if (taken & WANTS_NAMES) take_look(naming);
  if (taken & WANTS_COUNT)
    take_look((struct look){count_garbage, keepers_end_count, COUNT_LIMIT_NS});
  if (taken & WANTS_SEARCH)
    take_look((struct look){search_for_keepers, keepers_end_search, KEEPERS_SEARCH_LIMIT_NS});
}

static void look_at_exit(void) {
  bool counts = false, searches = false;
  if (!python_may_read_objects()) return;
  GUARDED(guard) counts = keepers_garbage_remains(), searches = keepers_may_search_at_exit();
  if (LOAD(has_named)) take_look(naming);
  if (counts) take_look((struct look){count_garbage, keepers_end_count, COUNT_LIMIT_NS, true});
  if (searches)
    take_look((struct look){search_for_keepers, keepers_end_search, KEEPERS_SEARCH_LIMIT_NS, true});
}

/* The main thread may be waiting for the one that leaks. */
static bool ask_for(unsigned look) {
  static struct python_job soon = {look_if_wanted, .on_any_thread = true}, at_exit = {look_at_exit};
  if (!python_layout_is_checked()) return false;
  if (!__atomic_fetch_or(&wanted, look, __ATOMIC_RELAXED))
    STORE(wanted_since_ns, sys_clock_ns(CLOCK_MONOTONIC_COARSE));
  python_at_exit(&at_exit);
  python_at_pauses(look_if_wanted);
  return python_soon(&soon);
}

/* If the main thread has left an earlier job waiting, the growth is one native call that builds its
 * result, such as json.loads. */
static bool search_soon(void) {
  bool is_one_call = LOAD(wanted) && !sys_is_restricted() && gettid() == capture_header->pid &&
                     sys_clock_ns(CLOCK_MONOTONIC_COARSE) - LOAD(wanted_since_ns) > LONG_CALL_NS;
  return !is_one_call && ask_for(WANTS_SEARCH);
}

static bool count_soon(void) { return garbage_can_be_found() && ask_for(WANTS_COUNT); }

const struct keepers_host keepers_host = {search_soon, count_soon, python_is_importing};

static void name_soon(void) {
  if (ask_for(WANTS_NAMES)) STORE(has_named, true);
}

static bool is_naming_soon(void) { return LOAD(wanted) & WANTS_NAMES; }

const struct lifetimes_host lifetimes_host = {name_soon, is_naming_soon};
