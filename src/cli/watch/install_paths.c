#include "cli/watch/install_paths.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/buffer.h"

const char *home_find(struct arena *arena, const char *name) {
  static const char *const places[] = {".", MEMSPY_LIBDIR_FROM_BINDIR, "../libexec/memspy"};
  char folder[PATH_MAX], *found = arena_alloc(arena, PATH_MAX, 1);
  /* The path that this program was started by, which needs no /proc. */
  if (!realpath((const char *)getauxval(AT_EXECFN), folder)) return NULL;
  *strrchr(folder, '/') = 0;
  for (size_t i = 0; i < COUNT_OF(places); i++)
    if (realpath(arena_printf(arena, "%s/%s/%s", folder, places[i], name), found)) return found;
  return NULL;
}
