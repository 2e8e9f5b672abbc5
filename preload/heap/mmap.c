/* Hooks for the mmap family. glibc's own mappings (its heap, stacks, libraries) never come here. */

/* With it, the header would rename mmap to mmap64. */
#undef _FILE_OFFSET_BITS

#include <errno.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/sys.h"
#include "common/next.h"
#include "features/growth/record.h"
#include "record/blocks/mappings.h"
#include "record/ledger/observer.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

#define EACH_FUNCTION(X) \
  X(mmap) X(mmap64) X(munmap) X(mremap) X(mprotect) X(madvise) X(shmat) X(shmdt)
NEXT_FUNCTIONS(EACH_FUNCTION)

static bool examined, constructed, malloc_is_ours, has_other_allocator;

/* An allocator may call us while it sets itself up or holds its locks, so nothing here allocates.
 * Threads that race store the same values. */
static void examine_allocator(void) {
  if (LIKELY(ACQUIRE(examined))) return;
  symbols_start();
  const struct link_map *beneath = symbols_object_at(symbols_next("malloc"));
  bool is_ours = symbols_is_ours(symbols_first("malloc"));
  STORE(malloc_is_ours, is_ours);
  STORE(has_other_allocator,
        !is_ours || !beneath || strcmp(symbols_object_name(beneath), "libc.so.6") != 0);
  PUBLISH(examined, true);
}

/* A lookup takes the loader's lock, which a forked child may find held for ever. */
__attribute__((constructor(102))) static void start(void) {
  examine_allocator();
  STORE(constructed, true);
}

/* What an allocator maps is counted as the heap's blocks. */
static bool is_allocator(const void *caller) {
  if (LIKELY(!LOAD(has_other_allocator))) return false;
  const struct link_map *object = symbols_object_at(caller);
  return object && *symbols_object_name(object) && symbols_in_object(object, "malloc");
}

/* Behind another malloc, the recorder must not be set up before the probe in startup.c. */
static bool enter(struct guard *guard, const void *caller) {
  examine_allocator();
  if (local.own_calls || local.pins_memory || !(LOAD(malloc_is_ours) || LOAD(constructed)) ||
      is_allocator(caller) || !guard_enter(guard))
    return false;
  if (recorder_has(FEATURE_MMAP)) return true;
  guard_leave(guard);
  return false;
}

static enum mapping_kind kind_of(int protection) {
  return protection & (PROT_READ | PROT_WRITE | PROT_EXEC) ? MAPPING_MEMORY : MAPPING_RESERVED;
}

/* A device's file is in a tmpfs too, and is no regular file. */
static enum mapping_kind kind_of_file(int fd, int protection) {
  struct statfs system;
  struct stat status;
  bool is_shared_memory = kind_of(protection) == MAPPING_MEMORY && !sys_is_restricted() &&
                          fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC &&
                          fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  return is_shared_memory ? MAPPING_SHARED : MAPPING_FILE;
}

static void *count_map(void *start, size_t bytes, int protection, int flags, int fd,
                       const void *address) {
  bool is_anonymous = flags & MAP_ANONYMOUS;
  /* Programs try for huge pages and fall back on plain ones. */
  bool refused = start == MAP_FAILED && errno == ENOMEM && is_anonymous &&
                 kind_of(protection) == MAPPING_MEMORY && !(flags & MAP_HUGETLB);
  struct guard guard;
  if ((start == MAP_FAILED && !refused) || !enter(&guard, address)) return start;
  struct mappings_caller caller = {guard.thread, address};
  if (refused) {
    mappings_fail(caller, bytes);
  } else if (is_anonymous) {
    mappings_map(caller, (uintptr_t)start, bytes, kind_of(protection));
  } else {
    enum mapping_kind kind = kind_of_file(fd, protection);
    mappings_map(caller, (uintptr_t)start, bytes, kind);
    if (kind == MAPPING_SHARED) growth_note_shared((uintptr_t)start, fd, -1);
    OBSERVERS_TELL(file_mapped, fd, bytes);
  }
  guard_leave(&guard);
  return start;
}

HOOK void *mmap(void *hint, size_t bytes, int protection, int flags, int fd, off_t offset) {
  void *start = NEXT(mmap)(hint, bytes, protection, flags, fd, offset);
  return count_map(start, bytes, protection, flags, fd, CALLER);
}

HOOK void *mmap64(void *hint, size_t bytes, int protection, int flags, int fd, off64_t offset) {
  void *start = NEXT(mmap64)(hint, bytes, protection, flags, fd, offset);
  return count_map(start, bytes, protection, flags, fd, CALLER);
}

static struct mappings_before before_unmap(const void *start, size_t bytes, const void *caller) {
  struct mappings_before before = {0};
  struct guard guard;
  if (!mappings_exist() || !enter(&guard, caller)) return before;
  before = mappings_before_unmap((uintptr_t)start, bytes);
  guard_leave(&guard);
  return before;
}

HOOK int munmap(void *start, size_t bytes) {
  struct mappings_before before = before_unmap(start, bytes, CALLER);
  int result = NEXT(munmap)(start, bytes);
  if (result == 0 && before.stamp) GUARDED(guard) mappings_unmap(before, (uintptr_t)start, bytes);
  return result;
}

/* Like realloc, it is one free and then one allocation by the current op. */
HOOK void *mremap(void *old, size_t old_bytes, size_t bytes, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
  va_end(arguments);
  struct mappings_before before = before_unmap(old, old_bytes, CALLER);
  void *start = NEXT(mremap)(old, old_bytes, bytes, flags, target);
  /* Without MREMAP_MAYMOVE, ENOMEM only means that the addresses behind the mapping are taken. */
  bool refused = start == MAP_FAILED && errno == ENOMEM && flags & MREMAP_MAYMOVE &&
                 before.kind == MAPPING_MEMORY;
  if (!before.stamp) return start;
  before.moves = true;
  GUARDED(guard) {
    struct mappings_caller caller = {guard.thread, CALLER};
    if (refused) mappings_fail(caller, bytes);
    if (start != MAP_FAILED) {
      if (!(flags & MREMAP_DONTUNMAP)) mappings_unmap(before, (uintptr_t)old, old_bytes);
      mappings_map(caller, (uintptr_t)start, bytes, before.kind);
    }
  }
  return start;
}

HOOK int mprotect(void *start, size_t bytes, int protection) {
  int result = NEXT(mprotect)(start, bytes, protection);
  struct guard guard;
  if (result != 0 || !mappings_space() || !enter(&guard, CALLER)) return result;
  mappings_protect((struct mappings_caller){guard.thread, CALLER}, (uintptr_t)start, bytes,
                   kind_of(protection));
  guard_leave(&guard);
  return result;
}

/* An allocator that is built into a library gives its pages back in this way, and RSS falls with no
 * other call that memspy could see. */
HOOK int madvise(void *start, size_t bytes, int advice) {
  bool discards = advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
  struct guard guard;
  if (discards && bytes >= OBSERVER_TICK_BYTES && mappings_exist() && enter(&guard, CALLER)) {
    OBSERVERS_TELL(releasing, bytes);
    guard_leave(&guard);
  }
  return NEXT(madvise)(start, bytes, advice);
}

HOOK void *shmat(int id, const void *hint, int flags) {
  void *start = NEXT(shmat)(id, hint, flags);
  struct guard guard;
  if (start == MAP_FAILED || !enter(&guard, CALLER)) return start;
  struct shmid_ds segment;
  if (!sys_is_restricted() && shmctl(id, IPC_STAT, &segment) == 0) {
    mappings_map((struct mappings_caller){guard.thread, CALLER}, (uintptr_t)start,
                 segment.shm_segsz, MAPPING_SHARED);
    if (segment.shm_cpid == getpid()) growth_note_shared((uintptr_t)start, -1, id);
  }
  guard_leave(&guard);
  return start;
}

HOOK int shmdt(const void *start) {
  size_t bytes = 0;
  struct guard before_call;
  if (mappings_exist() && enter(&before_call, CALLER)) {
    struct mapping_span segment = mappings_find((uintptr_t)start);
    bytes = segment.end - segment.start;
    guard_leave(&before_call);
  }
  struct mappings_before before = before_unmap(start, bytes, CALLER);
  int result = NEXT(shmdt)(start);
  if (result == 0 && before.stamp) GUARDED(guard) mappings_unmap(before, (uintptr_t)start, bytes);
  return result;
}
