#include "loader/environment.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "guest/private_memory.h"
#include "loader/symbols.h"

/* The kernel's argc, arguments and environment. libc has not set `environ` when .preinit_array
 * runs. Looking the symbol up keeps the loader out of our list of needed libraries. */
char **environment_arguments(void) {
  long *const *stack_end = symbols_first("__libc_stack_end");
  return stack_end ? (char **)(*stack_end + 1) : NULL;
}

static char **initial_environment(void) {
  char **arguments = environment_arguments();
  return arguments ? arguments + ((long *)arguments)[-1] + 1 : NULL;
}

char **environment_now(void) { return environ ? environ : initial_environment(); }

/* setenv would allocate, and shells replace it with their own. Some programs look for the
 * auxiliary vector behind the environment, so it is copied too. */
void environment_put(const char *assignment) {
  if (getauxval(AT_SECURE) || !symbols_we_are_preloaded()) return;
  size_t name_bytes = strcspn(assignment, "=") + 1, count = 0, vector_bytes = 0;
  for (; environ && environ[count]; count++) {
    if (strncmp(environ[count], assignment, name_bytes) != 0) continue;
    environ[count] = (char *)assignment;
    return;
  }
  static char **ours;
  bool has_vector = environ == initial_environment() || environ == ours;
  const ElfW(auxv_t) *vector = NULL;
  if (environ && has_vector) {
    vector = (const ElfW(auxv_t) *)(environ + count + 1);
    for (size_t i = 0; vector[i].a_type != AT_NULL; i++) vector_bytes += sizeof *vector;
  }
  char **larger = private_alloc((count + 2) * sizeof *larger + vector_bytes + sizeof *vector);
  if (!larger) return;
  if (count) memcpy(larger, environ, count * sizeof *larger);
  larger[count] = (char *)assignment;
  if (vector) memcpy(larger + count + 2, vector, vector_bytes);
  environ = ours = larger;
}
