/* Shows the engines each object that is loaded. The toolchain's start-up code in every object calls
 * __gmon_start__, if there is one: after the object and its dependencies are relocated, and before
 * its constructors run. So no name of an engine has to be exported. */
#include <errno.h>

#include "common/hook.h"
#include "engines/llama/watch/llama.h"
#include "engines/onnxruntime/watch/onnxruntime.h"
#include "loader/symbols.h"

HOOK void start_object(void) __asm__("__gmon_start__");

void start_object(void) {
  const struct link_map *object = symbols_object_at(CALLER);
  if (!object || symbols_is_ours(CALLER)) return;
  int saved_errno = errno;
  llama_notice_object(object);
  ort_notice_object(object);
  errno = saved_errno;
}
