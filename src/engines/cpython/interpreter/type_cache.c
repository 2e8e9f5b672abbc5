#include "engines/cpython/interpreter/type_cache.h"

#include "base/sys.h"
#include "engines/cpython/api/api.h"
#include "engines/cpython/api/layouts.h"

/* Refilling the cache takes some 0.3 ms, so a rise that it does not explain must wait. */
enum { RISE_BYTES = 256 << 10, WAIT_NS = 100000000 };
/* Before this version, clearing it may hand out the types' version tags anew. */
enum { OLDEST_MINOR = 11 };

static const struct space *sampled;
static int64_t lowest_bytes, next_ns;

void type_cache_clear(void) {
  int64_t before = LOAD(LOAD(sampled)->record->live_bytes);
  python_api.PyType_ClearCache();
  int64_t after = LOAD(LOAD(sampled)->record->live_bytes);
  STORE(next_ns, after < before ? 0 : sys_clock_ns(CLOCK_MONOTONIC_COARSE) + WAIT_NS);
  STORE(lowest_bytes, after);
}

bool type_cache_is_due(const struct space *space) {
  if (python_layout.minor < OLDEST_MINOR) return false;
  int64_t bytes = LOAD(space->record->live_bytes);
  STORE(sampled, space);
  STORE(lowest_bytes, LESSER(LOAD(lowest_bytes), bytes));
  return bytes - LOAD(lowest_bytes) >= RISE_BYTES &&
         sys_clock_ns(CLOCK_MONOTONIC_COARSE) >= LOAD(next_ns);
}
