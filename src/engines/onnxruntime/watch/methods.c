#include "engines/onnxruntime/watch/methods.h"

/* A build has up to a thousand kernels. Only the thread that holds the loader's lock adds entries,
 * and none is removed: a library that is loaded again at one address overwrites its own. */
enum { ORIGINAL_BITS = 12, MAX_ORIGINALS = (1 << ORIGINAL_BITS) * 7 / 8 };
static struct original {
  uintptr_t key;
  void *function;
} originals[1 << ORIGINAL_BITS];
static size_t original_count;

static struct original *place_of(uintptr_t key) {
  for (size_t at = key * 0x9E3779B97F4A7C15 >> (64 - ORIGINAL_BITS);; at++) {
    struct original *place = &originals[at % COUNT_OF(originals)];
    uintptr_t held = LOAD(place->key);
    if (held == key || !held) return place;
  }
}

bool methods_replace(void **methods, size_t slot, unsigned method, void *hook) {
  uintptr_t key = (uintptr_t)methods + method;
  struct original *place = place_of(key);
  if (!place->key && original_count == MAX_ORIGINALS) return false;
  original_count += !place->key;
  place->function = methods[slot];
  STORE(place->key, key);
  methods[slot] = hook;
  return true;
}

void *methods_original(const void *object, unsigned method) {
  return place_of(*(const uintptr_t *)object + method)->function;
}
