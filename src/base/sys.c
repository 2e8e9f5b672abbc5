#include "base/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PIPE_PATIENCE_S = 3 };

static bool may_be_filtered = true, needs_huge_page_advice;
static bool is_restricted;
static THREAD_LOCAL bool acts_for_program;

/* From Linux 6.8 on, a mapping with MAP_STACK gets no huge pages. */
static bool gets_huge_pages_unasked(void) {
  char text[64], *minor;
  sys_read_file("/sys/kernel/mm/transparent_hugepage/enabled", text, sizeof text);
  if (!strstr(text, "[always]")) return false;
  sys_read_file("/proc/sys/kernel/osrelease", text, sizeof text);
  long major = strtol(text, &minor, 10);
  return major < 6 || (major == 6 && strtol(minor + 1, NULL, 10) < 8);
}

void sys_look_for_filter(void) {
  may_be_filtered = sys_status_number("\nSeccomp:") != 0;
  needs_huge_page_advice = !may_be_filtered || gets_huge_pages_unasked();
}

bool sys_may_be_filtered(void) { return may_be_filtered || sys_is_restricted(); }

void sys_restrict(bool restricted) { STORE(is_restricted, restricted); }

bool sys_is_restricted(void) { return LOAD(is_restricted) && !acts_for_program; }

void sys_act_for_program(bool active) { acts_for_program = active; }

int sys_open(const char *path, int flags, mode_t mode) {
  if (sys_is_restricted()) {
    errno = EPERM;
    return -1;
  }
  return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY, mode);
}

void sys_close(int fd) { syscall(SYS_close, fd); }

ssize_t sys_read_file(const char *path, char *buffer, size_t capacity) {
  int fd = sys_open(path, O_RDONLY, 0);
  ssize_t length = fd < 0 ? -1 : syscall(SYS_read, fd, buffer, capacity - 1);
  if (fd >= 0) sys_close(fd);
  buffer[GREATER(length, 0)] = 0;
  return length;
}

/* The file is read in pieces, since its list of groups can have any length. */
static int64_t status_number(const char *path, const char *name) {
  int fd = sys_open(path, O_RDONLY, 0);
  if (fd < 0) return -1;
  char piece[512];
  const char *wanted = name;
  int64_t number = -1;
  bool is_done = false;
  for (ssize_t count; !is_done && (count = syscall(SYS_read, fd, piece, sizeof piece)) > 0;) {
    for (const char *at = piece; !is_done && at < piece + count; at++) {
      if (*wanted) {
        wanted = *at == *wanted ? wanted + 1 : name + (*at == *name);
      } else if (*at >= '0' && *at <= '9') {
        number = GREATER(number, 0) * 10 + (*at - '0');
      } else {
        is_done = number >= 0 || *at == '\n';
      }
    }
  }
  sys_close(fd);
  return number;
}

int64_t sys_status_number(const char *name) {
  return status_number("/proc/thread-self/status", name);
}

bool sys_may_start_child(void) {
  if (sys_is_restricted()) return false;
  if (sys_status_number("\nSeccomp:") == 0) return true;
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/%lld/status", (long long)sys_status_number("\nPPid:"));
  int64_t filters = sys_status_number("\nSeccomp_filters:");
  return filters > 0 && status_number(path, "\nSeccomp_filters:") == filters;
}

void sys_make_folders(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = 0;
    mkdir(path, 0777);
    *slash = '/';
  }
}

static uint64_t signal_bit(int number) { return (uint64_t)1 << (number - 1); }

static void change_signal_mask(int how, uint64_t mask, uint64_t *before) {
  if (!sys_is_restricted()) syscall(SYS_rt_sigprocmask, how, &mask, before, sizeof mask);
}

uint64_t sys_block_signals(void) {
  uint64_t before = 0;
  uint64_t faults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGSYS);
  change_signal_mask(SIG_BLOCK, ~faults, &before);
  return before;
}

void sys_restore_signals(uint64_t mask) { change_signal_mask(SIG_SETMASK, mask, NULL); }

static int write_patiently(int fd, const char *data, size_t bytes) {
  struct stat status;
  if (fstat(fd, &status) != 0) return errno;
  bool regular = S_ISREG(status.st_mode);
  while (bytes > 0) {
    struct pollfd wanted = {.fd = fd, .events = POLLOUT};
    struct timespec patience = {.tv_sec = PIPE_PATIENCE_S};
    if (!regular && syscall(SYS_ppoll, &wanted, 1, &patience, NULL, 0) == 0) return ETIMEDOUT;
    ssize_t written = syscall(SYS_write, fd, data, regular ? bytes : LESSER(bytes, PIPE_BUF));
    if (written < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (written <= 0) return written < 0 ? errno : EIO;
    data += written;
    bytes -= (size_t)written;
  }
  return 0;
}

int sys_write_all(int fd, const void *data, size_t bytes) {
  uint64_t mask = 0, pending = 0;
  change_signal_mask(SIG_BLOCK, signal_bit(SIGPIPE) | signal_bit(SIGXFSZ) | signal_bit(SIGTTOU),
                     &mask);
  syscall(SYS_rt_sigpending, &pending, sizeof pending);
  int error = write_patiently(fd, data, bytes);
  uint64_t raised = error == EPIPE ? signal_bit(SIGPIPE) : error == EFBIG ? signal_bit(SIGXFSZ) : 0;
  /* Discards the signal that our write raised. If it was pending before, it is the program's own,
   * and stays. */
  if (raised & ~pending)
    syscall(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
  sys_restore_signals(mask);
  return error;
}

static void *map(size_t bytes, int flags, int fd, size_t offset) {
  long start = syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, offset);
  return start == -1 ? NULL : (void *)start;
}

/* Our tables are sparse: a huge page would make 2 MiB resident for one word. Where only madvise
 * prevents that, it is called under a filter too. The C library calls it for every thread. */
void *sys_map(size_t bytes) {
  enum { FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK };
  /* A program that has reached RLIMIT_DATA is one to explain, and that limit leaves stacks out. */
  void *start = map(bytes, FLAGS, -1, 0) ?: map(bytes, FLAGS | MAP_GROWSDOWN, -1, 0);
  if (start && bytes >= 256 * KIB && needs_huge_page_advice && !sys_is_restricted())
    madvise(start, bytes, MADV_NOHUGEPAGE);
  return start;
}

void *sys_map_file(int fd, size_t offset, size_t bytes) {
  return map(bytes, MAP_SHARED, fd, offset);
}

bool sys_map_file_over(void *start, int fd, size_t offset, size_t bytes) {
  return syscall(SYS_mmap, start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                 offset) != -1;
}

void sys_unmap(void *start, size_t bytes) { syscall(SYS_munmap, start, bytes); }

const char *sys_error_text(int error) {
  const char *text = strerrordesc_np(error);
  return text ? text : "Unknown error";
}

uint64_t sys_start_ticks(pid_t pid) {
  enum { THREADS_FIELD = 20, START_FIELD = 22 };
  char text[512];
  (void)snprintf(text, sizeof text, "/proc/%d/stat", pid);
  sys_read_file(text, text, sizeof text);
  const char *at = strrchr(text, ')'); /* the name before it may hold spaces */
  if (!at || !at[1]) return 0;
  bool zombie = at[2] == 'Z' || at[2] == 'X';
  for (int field = 3; (at = strchr(at + 1, ' ')); field++) {
    /* A process whose main thread ended first shows as a zombie with more threads. */
    if (field == THREADS_FIELD && zombie && strtoull(at, NULL, 10) <= 1) return 0;
    /* The first process of a gVisor sandbox can start at tick 0. */
    if (field == START_FIELD) return GREATER(strtoull(at, NULL, 10), 1);
  }
  return 0;
}

void sys_boot_id(char id[SYS_BOOT_ID_BYTES]) {
  sys_read_file("/proc/sys/kernel/random/boot_id", id, SYS_BOOT_ID_BYTES);
}
