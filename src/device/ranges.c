/* The system calls are made directly, so that memspy's hooks do not count these mappings as the
 * host's memory. */
#include "device/ranges.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "device/books.h"

/* The driver aligns to its pages. */
#define ALIGNMENT ((size_t)2 * MIB)

static struct range *ranges; /* by address */
static size_t count, capacity;

static size_t mapped_bytes(size_t bytes) { return ROUND_UP(bytes, (size_t)getpagesize()); }

static uint64_t map(size_t bytes) {
  size_t spare = bytes >= ALIGNMENT ? ALIGNMENT : 0;
  long mapped = syscall(SYS_mmap, NULL, bytes + spare, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (mapped == -1) return 0;
  uint64_t low = (uint64_t)mapped, start = spare ? (low + spare) / spare * spare : low;
  if (start > low) syscall(SYS_munmap, low, start - low);
  if (low + spare > start) syscall(SYS_munmap, start + bytes, low + spare - start);
  /* One written value must not cost a huge page, nor a crash a core file of the device's size. */
  syscall(SYS_madvise, start, bytes, MADV_NOHUGEPAGE);
  syscall(SYS_madvise, start, bytes, MADV_DONTDUMP);
  return start;
}

static void unmap(const struct range *range) {
  if (range->kind != RANGE_REGISTERED)
    syscall(SYS_munmap, range->start, mapped_bytes(range->bytes));
}

/* The position of the first range that ends after `address`. */
static size_t position(uint64_t address) {
  size_t low = 0, high = count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (ranges[middle].start + ranges[middle].bytes <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static bool insert(const struct range *range) {
  size_t at = position(range->start);
  if (at < count && ranges[at].start < range->start + range->bytes) return false;
  if (count == capacity) {
    struct range *larger = reallocarray(ranges, 2 * capacity + 64, sizeof *ranges);
    if (!larger) return false;
    ranges = larger;
    capacity = 2 * capacity + 64;
  }
  memmove(&ranges[at + 1], &ranges[at], (count++ - at) * sizeof *ranges);
  ranges[at] = *range;
  return true;
}

bool ranges_add(struct range *range) {
  if (range->kind != RANGE_REGISTERED && !(range->start = map(mapped_bytes(range->bytes))))
    return false;
  books_lock();
  bool added = insert(range);
  books_unlock();
  if (!added) unmap(range);
  return added;
}

bool ranges_remove(uint64_t start, unsigned kinds, struct range *removed) {
  books_lock();
  size_t at = position(start);
  bool found = at < count && ranges[at].start == start && kinds >> ranges[at].kind & 1;
  if (found) {
    *removed = ranges[at];
    memmove(&ranges[at], &ranges[at + 1], (--count - at) * sizeof *ranges);
  }
  books_unlock();
  if (found) unmap(removed);
  return found;
}

bool ranges_find(uint64_t address, struct range *found) {
  books_lock();
  size_t at = position(address);
  bool holds = at < count && ranges[at].start <= address;
  if (holds) *found = ranges[at];
  books_unlock();
  return holds;
}

uint64_t ranges_any(int ordinal, unsigned kinds) {
  uint64_t start = 0;
  books_lock();
  for (size_t i = count; i-- && !start;)
    if (ranges[i].ordinal == ordinal && kinds >> ranges[i].kind & 1) start = ranges[i].start;
  books_unlock();
  return start;
}

void ranges_discard(uint64_t start, size_t bytes) {
  syscall(SYS_madvise, start, bytes, MADV_DONTNEED);
}
