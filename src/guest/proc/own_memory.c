#include "guest/proc/own_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"

enum { FORK_NAP_NS = 50000, FORK_NAPS = 20000 };

/* Each side raises its own count and then reads the other's, in one total order. So a reader sees
 * the fork and gives up, or the fork sees the reader and waits. */
static int32_t readers, forks;

/* A process that has changed its user may not open its memory under /proc. It has the kernel copy
 * the bytes to a file without a name, and reads them back. */
static bool open_file(struct own_memory *memory) {
  memory->fd = sys_open("/proc/thread-self/mem", O_RDONLY, 0);
  memory->is_scratch_file = memory->fd < 0;
  if (memory->is_scratch_file) memory->fd = sys_open("/dev/shm", O_RDWR | O_TMPFILE | O_EXCL, 0600);
  return memory->fd >= 0;
}

static void leave(const struct own_memory *memory) {
  __atomic_fetch_sub(&readers, 1, __ATOMIC_SEQ_CST);
  sys_restore_signals(memory->signal_mask);
}

/* Signals are blocked because a handler could jump out, and leave the descriptor open. */
bool own_memory_open(struct own_memory *memory) {
  memory->signal_mask = sys_block_signals();
  __atomic_fetch_add(&readers, 1, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&forks, __ATOMIC_SEQ_CST) <= 0 && open_file(memory)) return true;
  leave(memory);
  return false;
}

void own_memory_close(const struct own_memory *memory) {
  sys_close(memory->fd);
  leave(memory);
}

bool own_memory_read(const struct own_memory *memory, uintptr_t from, void *to, size_t bytes) {
  if (memory->is_scratch_file && (lseek(memory->fd, 0, SEEK_SET) != 0 ||
                                  sys_write_all(memory->fd, (const void *)from, bytes) != 0))
    return false;
  uintptr_t offset = memory->is_scratch_file ? 0 : from;
  return syscall(SYS_pread64, memory->fd, to, bytes, offset) == (long)bytes;
}

/* The wait has an end: a reader may need a lock of this thread, if that forks in a signal handler.
 */
void own_memory_before_fork(void) {
  int saved_errno = errno;
  __atomic_fetch_add(&forks, 1, __ATOMIC_SEQ_CST);
  for (int naps = 0; __atomic_load_n(&readers, __ATOMIC_SEQ_CST) > 0 && naps < FORK_NAPS; naps++)
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = FORK_NAP_NS}, NULL);
  errno = saved_errno;
}

void own_memory_after_fork(void) { __atomic_fetch_sub(&forks, 1, __ATOMIC_SEQ_CST); }

void own_memory_restart(void) {
  if (readers || forks) readers = forks = 0;
}
