// Calls each allocation function under a tag of its own name.
#include <malloc.h>
#include <memspy.h>

#include <cstdlib>
#include <new>

#include "scenario.h"

#define TAGGED(name, statement) \
  do {                          \
    MEMSPY_SCOPE(name);         \
    statement;                  \
  } while (0)

static void *posix_block(size_t size) {
  void *block;
  CHECK(posix_memalign(&block, 64, size) == 0);
  return block;
}

SCENARIO(libc) {
  TAGGED("malloc", free(malloc(4096)));
  TAGGED("calloc", free(calloc(4, 1024)));
  TAGGED("realloc", free(realloc(nullptr, 4096)));
  TAGGED("reallocarray", free(reallocarray(nullptr, 4, 1024)));
  TAGGED("posix_memalign", free(posix_block(4096)));
  TAGGED("aligned_alloc", free(aligned_alloc(64, 4096)));
  TAGGED("memalign", free(memalign(64, 4096)));
  TAGGED("valloc", free(valloc(4096)));
}

// Apart from the rest because jemalloc has no pvalloc, and cannot free glibc's.
SCENARIO(whole_pages) { TAGGED("pvalloc", free(pvalloc(65536))); }

// Looked up, because glibc has the sized frees only from 2.43.
SCENARIO(sized_frees) {
  auto sized = reinterpret_cast<void (*)(void *, size_t)>(dlsym(RTLD_DEFAULT, "free_sized"));
  auto aligned =
      reinterpret_cast<void (*)(void *, size_t, size_t)>(dlsym(RTLD_DEFAULT, "free_aligned_sized"));
  CHECK(sized && aligned);
  TAGGED("free_sized", sized(malloc(4096), 4096));
  TAGGED("free_aligned_sized", aligned(aligned_alloc(64, 4096), 64, 4096));
}

SCENARIO(cxx) {
  constexpr size_t size = 4096;
  constexpr std::align_val_t wide{64};
  const std::nothrow_t &quiet = std::nothrow;
  TAGGED("plain", operator delete(operator new(size)));
  TAGGED("sized", operator delete(operator new(size), size));
  TAGGED("nothrow", operator delete(operator new(size, quiet), quiet));
  TAGGED("aligned", operator delete(operator new(size, wide), wide));
  TAGGED("aligned sized", operator delete(operator new(size, wide), size, wide));
  TAGGED("aligned nothrow", operator delete(operator new(size, wide, quiet), wide, quiet));
  TAGGED("plain[]", operator delete[](operator new[](size)));
  TAGGED("sized[]", operator delete[](operator new[](size), size));
  TAGGED("nothrow[]", operator delete[](operator new[](size, quiet), quiet));
  TAGGED("aligned[]", operator delete[](operator new[](size, wide), wide));
  TAGGED("aligned sized[]", operator delete[](operator new[](size, wide), size, wide));
  TAGGED("aligned nothrow[]", operator delete[](operator new[](size, wide, quiet), wide, quiet));
}

SCENARIO(odd_sizes) {
  TAGGED("empty", operator delete(operator new(0)));
  TAGGED(
      "unrounded", operator delete(operator new(100, std::align_val_t(64)), std::align_val_t(64)));
}

SCENARIO(thrown) {
  try {
    MEMSPY_SCOPE("throws");
    volatile size_t too_much = PTRDIFF_MAX / 2;
    operator delete(operator new(too_much));
  } catch (const std::bad_alloc &) {
    TAGGED("after", operator delete(operator new(100)));
  }
}
