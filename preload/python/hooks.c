/* An interpreter is noticed by its allocations. Where another malloc stands in front of memspy's,
 * this notices it instead: Python lists folders for its imports, before and after it has started.
 */
#include <dirent.h>

#include "common/next.h"
#include "engines/cpython/interpreter/interpreter.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

#define EACH_FUNCTION(X) X(opendir)

NEXT_FUNCTIONS(EACH_FUNCTION)

HOOK DIR *opendir(const char *path) {
  GUARDED(guard) if (!recorder.heap) python_notice(CALLER);
  return NEXT(opendir)(path);
}
