// A host without the C++ library opens, locally, a plugin whose own new and delete put a prefix on
// each block. Every block must come from that pair and go back to it, also when the caller is the
// C++ library, or is hidden because the delete is a tail call.
// plugin: dlopen
// host: c
// peak: 6291456
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

#ifdef PLUGIN
#include <new>
#include <string>

constexpr size_t kPrefix = 16, kMark = 0x5ca1ab1e;
static volatile int news, deletes;

__attribute__((noinline)) void *operator new(size_t size) {
  auto *start = static_cast<char *>(malloc(size + kPrefix));
  if (!start) throw std::bad_alloc();
  *reinterpret_cast<size_t *>(start) = kMark;
  news = news + 1;
  return start + kPrefix;
}

__attribute__((noinline)) void operator delete(void *block) noexcept {
  if (!block) return;
  char *start = static_cast<char *>(block) - kPrefix;
  CHECK(*reinterpret_cast<size_t *>(start) == kMark);
  deletes = deletes + 1;
  free(start);
}

void operator delete(void *block, size_t) noexcept { operator delete(block); }

extern "C" void *make() { return operator new(6 << 20); }
extern "C" void destroy(void *block) { operator delete(block); }

extern "C" void use_strings() {
  std::string text(100, 'x');
  for (int i = 0; i < 100; i++) text.append(text, 0, 50);
  CHECK(text.size() == 5100);
}

extern "C" void print_counts() { printf("%d new, %d delete\n", news, deletes); }
#else
int main() {
  CHECK(!dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD));
  void *plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_LOCAL);
  CHECK(plugin);
  auto make = reinterpret_cast<void *(*)()>(dlsym(plugin, "make"));
  auto destroy = reinterpret_cast<void (*)(void *)>(dlsym(plugin, "destroy"));
  for (int round = 0; round < 3; round++) destroy(make());
  reinterpret_cast<void (*)()>(dlsym(plugin, "use_strings"))();
  reinterpret_cast<void (*)()>(dlsym(plugin, "print_counts"))();
}
#endif
