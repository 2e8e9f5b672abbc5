/* The functions of ggml and llama.cpp that memspy stands in front of.
 *
 * Their parameters have changed between releases, but all except llama_decode's are pointers or
 * integers, and at most six. So a hook passes six on, and reads only the first ones. */
#include <string.h>

#include "engines/llama/watch/llama.h"
#include "facts/facts.h"
#include "features/log/format.h"
#include "loader/objects.h"
#include "record/threads/guard.h"

#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f
#define CALL_REAL(id) ((void *(*)(PARAMETERS))llama_hooks[id].real)(a, b, c, d, e, f)

enum hook_id {
  ALLOC_BUFFER,
  FREE_BUFFER,
  PLACE_TENSOR,
  SET_USAGE,
  ALLOC_TENSORS,
  ALLOC_TENSORS_FROM_TYPE,
  RESERVE_GRAPH,
  RESERVE_GRAPHS,
  ALLOC_GRAPH,
  NEW_SCHEDULER,
  COMPUTE,
  SCHEDULE,
  SCHEDULE_ASYNC,
  DECODE,
  ENCODE,
  CONTEXT_DECODE,
  CONTEXT_ENCODE,
};

enum { USAGE_WEIGHTS = 1 };

static THREAD_LOCAL struct {
  uintptr_t step_frame; /* of the hook that began the open step, or 0 */
  uint8_t purpose;      /* 1 + that of the buffers that are made now, or 0 */
  uint8_t allocating;   /* one type of buffer may get its memory from another */
  uint8_t allocation_count;
} mine;

static void add_buffer(void *handle, enum ggml_purpose purpose, bool is_borrowed) {
  struct ggml_buffer buffer = {handle,
                               0,
                               ggml.ggml_backend_buffer_get_size(handle),
                               ggml.ggml_backend_buffer_name(handle),
                               purpose,
                               is_borrowed};
  if (!buffer.bytes) return;
  buffer.base = (uintptr_t)ggml.ggml_backend_buffer_get_base(handle);
  GUARDED(guard) ggml_add_buffer(&buffer);
}

/* llama.cpp allocates one buffer by itself, for the logits and embeddings. */
static enum ggml_purpose purpose_for(const void *caller) {
  if (mine.purpose) return mine.purpose - 1;
  const void *decode = llama_hooks[DECODE].real;
  return decode && symbols_object_at(caller) == symbols_object_at(decode) ? GGML_LOGITS
                                                                          : GGML_TENSORS;
}

static void *alloc_buffer(PARAMETERS) {
  if (!b) return CALL_REAL(ALLOC_BUFFER);
  uintptr_t key = (uintptr_t)&mine.purpose;
  enum ggml_purpose purpose = purpose_for(__builtin_return_address(0));
  uint8_t purpose_before = mine.purpose, count = ++mine.allocation_count;
  bool is_outermost = !mine.allocating++;
  mine.purpose = purpose + 1;
  GUARDED(guard) {
    facts_labels_will_come();
    if (is_outermost)
      facts_begin_tag(guard.thread, TAG_USER, TAG_GIVES | ggml_purposes[purpose].role,
                      ggml_purposes[purpose].tag, key);
  }
  void *buffer = CALL_REAL(ALLOC_BUFFER);
  mine.allocating--;
  mine.purpose = purpose_before;
  if (is_outermost) GUARDED(guard) facts_end_tag(guard.thread, key);
  if (buffer && count == mine.allocation_count) {
    add_buffer(buffer, purpose, false);
  } else if (buffer) {
    const char *type = ggml.ggml_backend_buffer_name(buffer);
    GUARDED(guard) ggml_set_buffer_type(buffer, type);
  }
  return buffer;
}

static void *free_buffer(PARAMETERS) {
  if (a) GUARDED(guard) ggml_remove_buffer(a);
  return CALL_REAL(FREE_BUFFER);
}

static void *set_usage(PARAMETERS) {
  if ((int)(intptr_t)b == USAGE_WEIGHTS) GUARDED(guard) ggml_mark_weights(a);
  return CALL_REAL(SET_USAGE);
}

/* A buffer around memory that the program already has is first seen here. */
static void *place_tensor(PARAMETERS) {
  void *result = CALL_REAL(PLACE_TENSOR);
  size_t bytes = ggml.ggml_nbytes(b);
  bool is_small = bytes < LIFE_MIN_BYTES, is_known = true;
  if (is_small && mine.purpose) return result;
  GUARDED(guard) is_known = ggml_knows_buffer(a);
  if (!is_known && ggml.ggml_backend_buffer_is_host(a)) {
    bool holds_weights = ggml.ggml_backend_buffer_get_usage(a) == USAGE_WEIGHTS;
    add_buffer(a, holds_weights ? GGML_WEIGHTS : GGML_TENSORS, true);
  }
  if (is_small) return result;
  struct capture_ggml_tensors tensor = {(int64_t)bytes, (uintptr_t)c, 1};
  ggml_describe(b, a, &tensor);
  GUARDED(guard) ggml_place_tensor(a, &tensor);
  return result;
}

static void *call_for(enum ggml_purpose purpose, enum hook_id id, PARAMETERS) {
  uint8_t before = mine.purpose;
  mine.purpose = purpose + 1;
  void *result = CALL_REAL(id);
  mine.purpose = before;
  return result;
}

/* ggml is told a buffer's use only after it is made, and never that of a cache. But GGUF prescribes
 * the names of weights, and llama.cpp those of its caches. */
static enum ggml_purpose purpose_of_tensors(const void *context) {
  for (void *tensor = ggml.ggml_get_first_tensor(context); tensor;
       tensor = ggml.ggml_get_next_tensor(context, tensor)) {
    const char *name = ggml.ggml_get_name(tensor);
    if (strncmp(name, "cache_", strlen("cache_")) == 0) return GGML_KV_CACHE;
    if (strstr(name, ".weight")) return GGML_WEIGHTS;
  }
  return GGML_TENSORS;
}

#define HOOK_FOR(name, id, purpose) \
  static void *name(PARAMETERS) { return call_for(purpose, id, a, b, c, d, e, f); }

HOOK_FOR(alloc_tensors, ALLOC_TENSORS, purpose_of_tensors(a))
HOOK_FOR(alloc_tensors_from_type, ALLOC_TENSORS_FROM_TYPE, purpose_of_tensors(a))
HOOK_FOR(reserve_graph, RESERVE_GRAPH, GGML_COMPUTE)
HOOK_FOR(reserve_graphs, RESERVE_GRAPHS, GGML_COMPUTE)
HOOK_FOR(alloc_graph, ALLOC_GRAPH, GGML_COMPUTE)

static void *new_scheduler(PARAMETERS) {
  uintptr_t key = (uintptr_t)&mine.step_frame;
  GUARDED(guard) facts_begin_tag(guard.thread, TAG_USER, 0, "graph scheduler", key);
  void *scheduler = CALL_REAL(NEW_SCHEDULER);
  GUARDED(guard) facts_end_tag(guard.thread, key);
  return scheduler;
}

static void end_step(uintptr_t frame) {
  if (mine.step_frame != frame) return;
  mine.step_frame = 0;
  GUARDED(guard) facts_end_inference();
}

/* The outermost of these calls is a step: a decode, or in another user of ggml a graph. An open
 * step that began no higher on the stack was left by an exception. */
static void begin_step(uintptr_t frame) {
  if (mine.step_frame > frame) return;
  if (mine.step_frame) end_step(mine.step_frame);
  mine.step_frame = frame;
  GUARDED(guard) facts_begin_inference();
}

#define HOOK_STEP(name, id)                                  \
  static void *name(PARAMETERS) {                            \
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0); \
    begin_step(frame);                                       \
    void *result = CALL_REAL(id);                            \
    end_step(frame);                                         \
    return result;                                           \
  }

HOOK_STEP(compute, COMPUTE)
HOOK_STEP(schedule, SCHEDULE)
HOOK_STEP(schedule_async, SCHEDULE_ASYNC)
/* A binding that looks llama_decode up by name, as Python's does, still passes through these. */
HOOK_STEP(context_decode, CONTEXT_DECODE)
HOOK_STEP(context_encode, CONTEXT_ENCODE)

/* llama_batch is passed by value, and has had up to ten words. Those beyond its end are other words
 * of the caller's stack, which are copied and never used. */
struct batch {
  uintptr_t words[10];
};

#define HOOK_BATCH(name, id)                                                                   \
  __attribute__((no_sanitize("address"))) static int name(void *context, struct batch batch) { \
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);                                   \
    begin_step(frame);                                                                         \
    int result = ((__typeof__(&(name)))llama_hooks[id].real)(context, batch);                  \
    end_step(frame);                                                                           \
    return result;                                                                             \
  }

HOOK_BATCH(decode, DECODE)
HOOK_BATCH(encode, ENCODE)

struct llama_hook llama_hooks[] = {
    [ALLOC_BUFFER] = {"ggml_backend_buft_alloc_buffer", alloc_buffer, true, true},
    [FREE_BUFFER] = {"ggml_backend_buffer_free", free_buffer, true, true},
    [PLACE_TENSOR] = {"ggml_backend_tensor_alloc", place_tensor, true, true},
    [SET_USAGE] = {"ggml_backend_buffer_set_usage", set_usage, true},
    [ALLOC_TENSORS] = {"ggml_backend_alloc_ctx_tensors", alloc_tensors, true},
    [ALLOC_TENSORS_FROM_TYPE] = {"ggml_backend_alloc_ctx_tensors_from_buft",
                                 alloc_tensors_from_type, true},
    [RESERVE_GRAPH] = {"ggml_gallocr_reserve", reserve_graph, true},
    [RESERVE_GRAPHS] = {"ggml_gallocr_reserve_n", reserve_graphs, true, true},
    [ALLOC_GRAPH] = {"ggml_gallocr_alloc_graph", alloc_graph, true, true},
    [NEW_SCHEDULER] = {"ggml_backend_sched_new", new_scheduler, true},
    [COMPUTE] = {"ggml_backend_graph_compute", compute},
    [SCHEDULE] = {"ggml_backend_sched_graph_compute", schedule},
    [SCHEDULE_ASYNC] = {"ggml_backend_sched_graph_compute_async", schedule_async},
    [DECODE] = {"llama_decode", decode},
    [ENCODE] = {"llama_encode", encode},
    [CONTEXT_DECODE] = {"_ZN13llama_context6decodeERK11llama_batch", context_decode},
    [CONTEXT_ENCODE] = {"_ZN13llama_context6encodeERK11llama_batch", context_encode},
    {NULL},
};
