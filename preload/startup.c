/* Start-up: tells the recorder about the process, and arranges for the report at exit. The
 * recorder may be running before the constructor, since earlier constructors allocate. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "allocator.h"
#include "exit_report.h"
#include "record/notes.h"
#include "record/recorder.h"
#include "symbols.h"

/* The kernel's argc, arguments and environment. libc has not set `environ` when .preinit_array
 * runs. Looking the symbol up keeps the loader out of our list of needed libraries. */
static char **initial_arguments(void) {
  long *const *stack_end = symbols_first("__libc_stack_end");
  return stack_end ? (char **)(*stack_end + 1) : NULL;
}

static char **initial_environment(void) {
  char **arguments = initial_arguments();
  return arguments ? arguments + ((long *)arguments)[-1] + 1 : NULL;
}

void recorder_describe_host(struct recorder_host *host) {
  const struct allocator_facts *facts = allocator_facts();
  *host = (struct recorder_host){.arguments = initial_arguments(),
                                 .environment = environ ? environ : initial_environment(),
                                 .watches_heap = facts->calls_reach_us,
                                 .glibc_heap = facts->is_glibc};
  if (host->watches_heap) return;
  const char *ahead = facts->ahead ? symbols_object_name(facts->ahead) : "";
  if (strcmp(ahead, "libc.so.6") == 0) {
    notes_warn("The heap is not watched: libmemspy.so was not preloaded. Set LD_PRELOAD.");
  } else if (*ahead) {
    notes_warn("The heap is not watched: %s serves malloc. Put libmemspy.so first in LD_PRELOAD.",
               ahead);
  } else {
    notes_warn("The heap is not watched: the program has a malloc of its own built in.");
  }
}

/* setenv would allocate, and shells replace it with their own. Some programs look for the
 * auxiliary vector behind the environment, so it is copied too. */
static void put_in_environment(const char *assignment) {
  size_t name_bytes = strcspn(assignment, "=") + 1, count = 0, vector_bytes = 0;
  for (; environ && environ[count]; count++) {
    if (strncmp(environ[count], assignment, name_bytes) != 0) continue;
    environ[count] = (char *)assignment;
    return;
  }
  const ElfW(auxv_t) *vector = NULL;
  if (environ && environ == initial_environment()) {
    vector = (const ElfW(auxv_t) *)(environ + count + 1);
    for (size_t i = 0; vector[i].a_type != AT_NULL; i++) vector_bytes += sizeof *vector;
  }
  char **larger = own_alloc((count + 2) * sizeof *larger + vector_bytes + sizeof *vector);
  if (!larger) return;
  if (count) memcpy(larger, environ, count * sizeof *larger);
  larger[count] = (char *)assignment;
  if (vector) memcpy(larger + count + 2, vector, vector_bytes);
  environ = larger;
}

__attribute__((constructor(101))) static void start(void) {
  int saved_errno = errno;
  allocator_probe();
  struct guard guard;
  if (guard_enter(&guard)) {
    /* Opened by dlopen, we may have threads beside us that read the environment. */
    bool preloaded = recorder.host.watches_heap || environ == initial_environment();
    if (recorder.origin.assignment && preloaded && !getauxval(AT_SECURE))
      put_in_environment(recorder.origin.assignment);
    guard_leave(&guard);

    bool before = guard_begin_own_calls();
    pthread_atfork(NULL, NULL, recorder_note_fork);
    exit_report_arrange();
    guard_end_own_calls(before);
  }
  errno = saved_errno;
}
