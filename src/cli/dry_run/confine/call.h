/* A system call at which a thread of the job has stopped, and the means to change it. */
#pragma once

#include <limits.h>
#include <sys/types.h>
#include <sys/user.h>

#include "base/base.h"

enum { CALL_ROOM_BYTES = 2 * PATH_MAX };

struct request {
  long number;
  uint64_t args[6];
};

struct call {
  pid_t tid;
  struct request asked, made; /* by the thread, and of the kernel */
  /* A mapping of this thread's own, for arguments that we replace. Its stack will not do, since
   * Go's stacks end just below the pointer. */
  uint64_t room;
  size_t room_used;
  /* Before the kernel has the call, an answer takes its place. Afterwards this is its result. */
  bool is_answered;
  int64_t result;
  bool repeats; /* the thread is to make the same call once more */
  bool has_entered;
  void (*after)(struct call *call);
  struct user_regs_struct registers;
};

/* At the stop before the call: fills it in, and hands the changes to the kernel. */
bool call_begin(struct call *call);
/* Returns whether the thread has to stop again after the call, for call_end. */
bool call_submit(struct call *call);
/* Runs `after`, and gives the thread its arguments back. Returns false, having done neither, if
 * this is just one more stop before the call. The first call that ends must be one that succeeds.
 */
bool call_end(struct call *call);

/* Answers in the kernel's place: with success, if `error` is 0. */
void call_answer(struct call *call, int error);

bool call_read(const struct call *call, uint64_t address, void *to, size_t bytes);
bool call_write(const struct call *call, uint64_t address, const void *from, size_t bytes);
/* Returns 0 or an errno value. */
int call_read_path(const struct call *call, uint64_t address, char path[PATH_MAX]);
/* Copies `bytes` to the thread's room and returns their address, or 0, on which a call fails. */
uint64_t call_lend(struct call *call, const void *from, size_t bytes);

/* The link under /proc for one of the thread's descriptors, or for AT_FDCWD. */
struct proc_link {
  char text[48];
};
struct proc_link call_link(const struct call *call, int fd);
/* The number after `key` in /proc/TID/`file`, or -1. */
int64_t call_proc_number(const struct call *call, const char *file, const char *key);
