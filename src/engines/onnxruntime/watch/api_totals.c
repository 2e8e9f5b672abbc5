/* Where the arena's class cannot be found, its public statistics still give its totals. */
#include <stdlib.h>

#include "engines/onnxruntime/watch/api.h"
#include "engines/onnxruntime/watch/arena.h"
#include "record/threads/guard.h"

enum { ARENA_ALLOCATOR = 1, DEFAULT_MEMORY = 0 };

static void release(void *const *api, enum ort_slot slot, void *object) {
  if (object) ((void (*)(void *))api[slot])(object);
}

static bool succeeded(void *const *api, void *status) {
  release(api, ORT_RELEASE_STATUS, status);
  return !status;
}

static int64_t value_of(void *const *api, const void *pairs, const char *key) {
  const char *(*get)(const void *, const char *) = api[ORT_GET_KEY_VALUE];
  const char *text = get(pairs, key);
  return text ? strtoll(text, NULL, 10) : 0;
}

void ort_api_read_totals(void *const *api, const void *session, bool is_ending) {
  void *(*create_info)(int, int, void **) = api[ORT_CREATE_CPU_MEMORY_INFO];
  void *(*create_allocator)(const void *, const void *, void **) = api[ORT_CREATE_ALLOCATOR];
  void *(*get_info)(const void *, void **) = api[ORT_ALLOCATOR_GET_INFO];
  void *(*get_stats)(const void *, void **) = api[ORT_ALLOCATOR_GET_STATS];
  /* Each arena has its own description, so that tells which sessions share one. */
  void *info = NULL, *allocator = NULL, *description = NULL, *pairs = NULL;
  struct ort_totals totals = {0};
  bool before = guard_begin_own_calls();
  if (succeeded(api, create_info(ARENA_ALLOCATOR, DEFAULT_MEMORY, &info)) &&
      succeeded(api, create_allocator(session, info, &allocator)) &&
      succeeded(api, get_info(allocator, &description)) &&
      succeeded(api, get_stats(allocator, &pairs)))
    totals = (struct ort_totals){value_of(api, pairs, "InUse"), value_of(api, pairs, "MaxInUse"),
                                 value_of(api, pairs, "TotalAllocated")};
  release(api, ORT_RELEASE_KEY_VALUE_PAIRS, pairs);
  release(api, ORT_RELEASE_ALLOCATOR, allocator);
  release(api, ORT_RELEASE_MEMORY_INFO, info);
  guard_end_own_calls(before);
  if (totals.most_used_bytes <= 0) return;
  GUARDED(guard)
  ort_arena_set_totals((uintptr_t)description, is_ending ? (struct ort_totals){0} : totals);
}
