#include "engines/cpython/interpreter/type_cache.h"

#include "engines/cpython/api/api.h"
#include "engines/cpython/interpreter/frames.h"

enum { SLOTS = 4096, MAX_INTERPRETER_BYTES = 1 << 20, MAX_TYPES_ASKED = 8 };

struct slot {
  uint32_t version;
  const uint32_t *name; /* which begins with its count of references */
  const void *value;
};

static const struct slot *cache;
static const void *interpreter; /* that it lies in. Another one may have a GIL of its own. */

/* Where the cache begins, to judge by the slot that a new name gets. Its place in the interpreter's
 * state is no part of any ABI. */
static const struct slot *locate(void *name) {
  void *value = name ? python_api.PyObject_GetAttr(python_api.none, name) : NULL;
  python_api.Py_DecRef(value);
  struct python_reader reader = {PYTHON_PROBED};
  uintptr_t start = (uintptr_t)interpreter, words[512];
  for (uintptr_t at = start; value && !reader.failed && at < start + MAX_INTERPRETER_BYTES;) {
    size_t count = (sizeof words - at % sizeof words) / sizeof *words;
    python_read(&reader, at, words, count * sizeof *words);
    for (size_t i = 0; i < count; i++, at += sizeof *words) {
      if (words[i] != (uintptr_t)name) continue;
      const struct slot *slot = (const struct slot *)(at - offsetof(struct slot, name));
      return slot - (slot->version ^ (uintptr_t)name >> 3) % SLOTS;
    }
  }
  return NULL;
}

void type_cache_find(void) {
  cache = NULL;
  if (python_layout.minor < 10 || python_layout.free_threaded || !python_api.thread_with_gil)
    return;
  interpreter = python_api.PyInterpreterState_Main();
  void *first = python_api.Py_BuildValue("s", "__class__");
  void *second = python_api.Py_BuildValue("s", "__class__");
  const struct slot *found = locate(first);
  if (found == locate(second)) cache = found;
  python_api.Py_DecRef(first);
  python_api.Py_DecRef(second);
}

static bool is_only_cached(const uint32_t *name) {
  uint32_t slots = 0;
  for (size_t i = 0; i < SLOTS && *name <= MAX_TYPES_ASKED; i++) slots += cache[i].name == name;
  return slots == *name;
}

void type_cache_sweep(bool (*may_be_sample)(const void *), void (*forget)(const void *)) {
  if (!cache || !python_api.Py_IsInitialized() || !python_api.thread_with_gil() ||
      python_api.PyInterpreterState_Get() != interpreter)
    return;
  for (size_t i = 0; i < SLOTS; i++) {
    const uint32_t *name = cache[i].name;
    if (name && may_be_sample(name) && is_only_cached(name)) forget(name);
  }
}
