/* Reads this process's memory through the kernel, where another thread may unmap it meanwhile. It
 * only opens, reads and writes a file, since seccomp filters may kill for process_vm_readv. */
#pragma once

#include "base/base.h"

struct own_memory {
  int fd;
  bool is_scratch_file;
  uint64_t signal_mask;
};

/* Until it is closed, it holds a descriptor, blocks signals and holds up forks. So keep it short.
 */
bool own_memory_open(struct own_memory *memory);
void own_memory_close(const struct own_memory *memory);

/* Returns false unless all the bytes were there. */
bool own_memory_read(const struct own_memory *memory, uintptr_t from, void *to, size_t bytes);

/* Fork handlers, so that no child inherits a descriptor of its parent's memory. */
void own_memory_before_fork(void);
void own_memory_after_fork(void);
void own_memory_restart(void);
