/* Runs the watched program as if memspy were not in between. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct child {
  pid_t pid;
  int wait_status;
  int64_t peak_rss_bytes; /* its own, or that of a child that it collected */
};

struct child_calls {
  void (*before_exec)(void); /* in the child of a vfork; it may be NULL */
  /* It may open descriptors and start threads, which then have signals blocked. */
  void (*started)(pid_t pid, void *context);
  void *context;
};

/* Runs `argv` to its end, and passes signals on to it. Returns 0, or the errno value that kept it
 * from starting. Of our earlier descriptors, only stderr and `kept_fd` stay open. */
int child_run(char **argv, int kept_fd, struct child_calls calls, struct child *ended);

/* Ends this process in the way that `wait_status` describes. */
_Noreturn void child_end_alike(int wait_status);
