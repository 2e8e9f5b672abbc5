// A host without the C++ library opens a C++ plugin locally, as Python does. The plugin must catch
// bad_alloc from each throwing form of new, and what it allocates afterwards must be counted.
// plugin: dlopen
// host: c
// peak: 14680064
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>

#include "check.h"

#ifdef PLUGIN
#include <new>

static volatile size_t too_much = PTRDIFF_MAX / 2;

template <typename Allocate>
static bool throws(Allocate allocate) {
  try {
    allocate();
  } catch (const std::bad_alloc &) {
    return true;
  }
  return false;
}

extern "C" void work() {
  CHECK(throws([] { return operator new(too_much); }));
  CHECK(throws([] { return operator new[](too_much); }));
  CHECK(throws([] { return operator new(too_much, std::align_val_t(64)); }));
  CHECK(operator new(too_much, std::nothrow) == nullptr);
  for (int round = 0; round < 2; round++) operator delete(operator new(14 << 20));
}
#else
int main() {
  CHECK(!dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD));
  void *plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
  CHECK(plugin);
  reinterpret_cast<void (*)()>(dlsym(plugin, "work"))();
  puts("ok");
}
#endif
