#include "cli/common/filter.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sys.h"

/* A limit of 1 stops a core that would go to a pipe too, which 0 does not. */
static bool forbid_core(void) {
  return setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) == 0 ||
         setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0;
}

/* The answer comes in memory, since there is no status to collect if SIGCHLD is ignored. */
bool filter_spares(long number, long first, long second) {
  if (sys_status_number("\nSeccomp:") == 0) return true;
  bool *survived =
      mmap(NULL, sizeof *survived, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (survived == MAP_FAILED) return false;
  pid_t child = fork();
  if (child == 0) {
    if (forbid_core()) {
      syscall(number, first, second, 0L, 0L, 0L, 0L);
      *survived = true;
    }
    _exit(0);
  }
  while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
  bool answer = *survived;
  munmap(survived, sizeof *survived);
  return answer;
}
