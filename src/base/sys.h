/* System calls for code that runs inside the watched program. They bypass libc's wrappers, which
 * are cancellation points and may be hooked. They set errno; the caller restores it. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/base.h"

/* The rules of an inherited seccomp filter cannot be read, and it may kill for any call. Docker's
 * default profile is such a filter too, so every feature must work under one. There the library
 * makes only the everyday calls on files, mappings, signal masks, clocks and ids, which
 * tests/e2e/core/test_seccomp.py lists. Any other call is a shortcut, for which this must be false.
 * It is true until sys_look_for_filter is called, and where there is no /proc to ask. */
bool sys_may_be_filtered(void);
void sys_look_for_filter(void);

/* Whether starting a program and waiting for it is known to be allowed. Under filters that is so
 * only if the parent has just as many, since it then started this process under them. */
bool sys_may_start_child(void);

/* Set once the program itself has restricted its system calls, when one of ours could kill it.
 * Opening a file then fails with EPERM, and signals are not blocked. Leave out any other optional
 * call. */
void sys_restrict(bool restricted);
bool sys_is_restricted(void);
/* Lifts the restriction on this thread, during an API call that the program made. */
void sys_act_for_program(bool active);

int sys_open(const char *path, int flags, mode_t mode);
void sys_close(int fd);

/* Reads a small file into `buffer` and ends it with a NUL. Returns the length, or -1. */
ssize_t sys_read_file(const char *path, char *buffer, size_t capacity);

/* The number after `name`, such as "\nVmSwap:", in this thread's status file under /proc, or -1. */
int64_t sys_status_number(const char *name);

/* Makes each missing folder of `path`, up to its last slash. */
void sys_make_folders(char *path);

/* Writes everything, raising no signal, and gives up on a pipe that nobody drains.
 * Returns 0 or an errno value. */
int sys_write_all(int fd, const void *data, size_t bytes);

/* Zeroed private pages, or NULL. */
void *sys_map(size_t bytes);
/* Shared pages of a file, or NULL. */
void *sys_map_file(int fd, size_t offset, size_t bytes);
/* The same in place of pages that memspy has mapped. */
bool sys_map_file_over(void *start, int fd, size_t offset, size_t bytes);
void sys_unmap(void *start, size_t bytes);

/* Blocks signals on this thread, and returns the mask to restore. Faults stay open: blocked, a
 * stack overflow would pass by the program's handler. */
uint64_t sys_block_signals(void);
void sys_restore_signals(uint64_t mask);

/* The text of an errno value, whatever the locale. */
const char *sys_error_text(int error);

/* When the process started, in clock ticks after boot; with the pid it identifies a process.
 * Returns 0 if it is gone, a zombie or hidden from us. */
uint64_t sys_start_ticks(pid_t pid);

enum { SYS_BOOT_ID_BYTES = 40 };
/* Text that differs between machines and between boots; empty if unknown. */
void sys_boot_id(char id[SYS_BOOT_ID_BYTES]);

static inline int64_t sys_clock_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}
