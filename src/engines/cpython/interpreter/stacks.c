/* A stack is known by a hash of its frames' code and positions, so a stack that was seen before
 * costs one walk and one load. Only a new one takes the recorder's lock and reads any names.
 *
 * Python reuses the address of a freed code object at once. Each free therefore raises a counter
 * that is chosen by the address, and the hash includes that counter. */
#include "engines/cpython/interpreter/stacks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/site.h"
#include "engines/cpython/api/api.h"
#include "engines/cpython/interpreter/frames.h"
#include "engines/cpython/interpreter/sleepers.h"
#include "engines/cpython/stacks/record.h"
#include "guest/budget.h"
#include "guest/local.h"

enum {
  HASHED_FRAMES = 512,  /* the walk goes further only to find one of the user's frames, */
  MAX_FRAMES = 1 << 16, /* and at most this far */
  MAX_THREADS = 64,     /* with more Python threads than this, nothing is inferred */
  KNOWN_STACK_BITS = 13,
  ID_BITS = SITE_PYTHON_BITS,
  MARK_SHIFT = 30, /* of the two SITE_PYTHON_ marks */
  TAG_SHIFT = ID_BITS + 2,
  STOP_NAP_NS = 100000,
  STOP_NAPS = 20000,
};

static bool reading;
/* Threads inside python_stacks_current, spread over cache lines. */
static struct { _Alignas(64) int32_t count; } readers[32];

static uint32_t code_frees[4096];
static void (*free_code)(void *code);

/* The top of a stack's hash, its marks, and its id. */
static uint64_t known_stacks[1 << KNOWN_STACK_BITS];
/* These two are used between python_stack_begin and python_stack_end. */
static struct known_place {
  uint64_t key;
  struct python_place place;
  bool is_shown;
} known_places[2048];
static struct python_frame_details details;

ALWAYS_INLINE uint64_t mix(uint64_t hash, uint64_t word) {
  unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9E3779B97F4A7C15;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE uint32_t *frees_at(uintptr_t code) {
  return &code_frees[(code >> 4 ^ code >> 16) % COUNT_OF(code_frees)];
}

static void on_code_freed(void *code) {
  SHARED_ADD(*frees_at((uintptr_t)code), 1);
  free_code(code);
}

ALWAYS_INLINE uint64_t frame_key(const struct python_frame *frame) {
  uint64_t code = mix(0x2545F4914F6CDD1D, frame->code);
  return mix(code + LOAD(*frees_at(frame->code)) * 0xC2B2AE3D27D4EB4F, frame->position);
}

ALWAYS_INLINE uint64_t hash_frames(struct python_reader *reader, uintptr_t at) {
  uint64_t hash = 0;
  for (int depth = 0; at && depth < HASHED_FRAMES; depth++) {
    struct python_frame frame = python_read_frame(reader, at);
    hash = mix(hash, frame_key(&frame));
    at = frame.previous;
  }
  return mix(hash, at != 0);
}

/* Another thread's frames may turn to garbage while they are read, so they are not remembered. */
static void add_frame(struct python_reader *reader, const struct python_frame *frame) {
  uint64_t key = frame_key(frame);
  struct known_place *known = &known_places[key % COUNT_OF(known_places)], found = *known;
  if (found.key != key) {
    found.is_shown = python_describe_frame(reader, frame, &details);
    if (found.is_shown)
      found.place = python_place_of(details.file, details.function, (uint32_t)details.line);
    if (reader->access == PYTHON_DIRECT) {
      /* The key goes last, for a child that another thread forks meanwhile. */
      known->key = 0;
      __atomic_thread_fence(__ATOMIC_RELEASE);
      known->place = found.place;
      known->is_shown = found.is_shown;
      PUBLISH(known->key, key);
    }
  }
  if (found.is_shown) python_stack_add(found.place);
}

__attribute__((noinline)) static uint32_t learn_stack(struct python_reader reader, uintptr_t top,
                                                      uint64_t hash, uint32_t outer) {
  if (!python_stack_begin()) return 0;
  enum python_access access = reader.access;
  uintptr_t at = top;
  int depth = 0, limit = access == PYTHON_DIRECT ? MAX_FRAMES : HASHED_FRAMES;
  for (; at && depth < (python_stack_has_user() ? HASHED_FRAMES : limit); depth++) {
    struct python_frame frame = python_read_frame(&reader, at);
    add_frame(&reader, &frame);
    at = frame.previous;
  }
  if (access != PYTHON_DIRECT && (hash_frames(&reader, top) != hash || reader.failed)) {
    python_stack_cancel();
    return 0;
  }
  bool hash_decides = depth <= HASHED_FRAMES && (!at || python_stack_has_user());
  uint32_t id = python_stack_end(at != 0, outer);
  /* Pairs with find_stack, whose caller may go on to read the stack's frame. */
  if (id && hash_decides)
    PUBLISH(known_stacks[hash % COUNT_OF(known_stacks)],
            hash >> TAG_SHIFT << TAG_SHIFT | id >> MARK_SHIFT << ID_BITS | id % (1 << ID_BITS));
  return id;
}

/* `outer` is the stack of a thread that this one works for, or 0. It stands as the callers. */
ALWAYS_INLINE uint32_t find_stack(struct python_reader reader, uintptr_t top, uint32_t outer) {
  uint64_t hash = hash_frames(&reader, top);
  if (UNLIKELY(outer)) hash = mix(hash, outer);
  if (reader.failed) return 0;
  uint64_t entry = ACQUIRE(known_stacks[hash % COUNT_OF(known_stacks)]);
  if (UNLIKELY((entry ^ hash) >> TAG_SHIFT)) return learn_stack(reader, top, hash, outer);
  return (entry & ((1 << ID_BITS) - 1)) | (uint32_t)(entry >> ID_BITS) << MARK_SHIFT;
}

static bool runs_python(struct python_reader *reader, uintptr_t thread) {
  unsigned bit = python_layout.thread_active_bit;
  if (!bit) return python_api.thread_with_gil() == (void *)thread;
  uint8_t status;
  python_read(reader, thread + bit / 8, &status, sizeof status);
  return status >> bit % 8 & 1;
}

/* The stack of the only Python thread that is at work, if that has let go of the interpreter. A
 * thread that sleeps, or waits inside the standard library, on a lock or a queue, is not at work.
 */
static uint32_t waiting_stack(struct own_memory *memory) {
  struct python_reader reader = {PYTHON_COPIED, .memory = memory};
  void *interpreter = python_api.PyInterpreterState_Main();
  uintptr_t thread =
      interpreter ? (uintptr_t)python_api.PyInterpreterState_ThreadHead(interpreter) : 0;
  uint32_t found = 0;
  for (int i = 0; thread;
       i++, thread = python_read_word(&reader, thread + python_layout.thread_next)) {
    if (i == MAX_THREADS) return 0;
    uintptr_t top = python_top_frame(&reader, thread);
    if (!top || python_is_sleeping(thread)) continue;
    if (runs_python(&reader, thread)) return 0;
    uint32_t id = find_stack(reader, top, 0);
    if (python_stack_is_idle(id)) continue;
    if (found || !id) return 0;
    found = id;
  }
  return reader.failed ? 0 : found;
}

__attribute__((noinline)) static uint32_t infer_stack(void) {
  if (!budget_allows(CHORE_INFERRED_LINES, URGENCY_NEEDED)) return 0;
  struct budget_work work = budget_begin();
  struct own_memory memory;
  uint32_t id = 0;
  if (own_memory_open(&memory)) {
    id = waiting_stack(&memory);
    own_memory_close(&memory);
  }
  budget_end(CHORE_INFERRED_LINES, work);
  return id ? id | SITE_PYTHON_INFERRED : 0;
}

static uint32_t read_stack(bool may_infer) {
  uintptr_t thread = (uintptr_t)python_api.PyGILState_GetThisThreadState();
  uintptr_t top = thread ? python_top_frame(&(struct python_reader){PYTHON_DIRECT}, thread) : 0;
  if (LIKELY(top))
    return find_stack(
        (struct python_reader){PYTHON_DIRECT}, top,
        local.lent_python_stack ? local.lent_python_stack : local.starter_python_stack);
  if (local.lent_python_stack) return local.lent_python_stack;
  /* A thread with a state is Python's own, and is starting or ending. */
  return thread || !may_infer ? 0 : infer_stack();
}

uint32_t python_stacks_current(bool may_infer) {
  if (!LOAD(reading) || local.hides_python_stack) return 0;
  int32_t *count = &readers[mix(0, (uintptr_t)&local) % COUNT_OF(readers)].count;
  /* Each side writes and then reads, in one total order: this thread sees that reading has
   * stopped, or python_stacks_stop sees this thread. A program that clears its atexit functions
   * never stops it, so the interpreter is asked too. */
  __atomic_fetch_add(count, 1, __ATOMIC_SEQ_CST);
  bool open = __atomic_load_n(&reading, __ATOMIC_SEQ_CST) && python_api.Py_IsInitialized();
  uint32_t id = open ? read_stack(may_infer) : 0;
  __atomic_fetch_sub(count, 1, __ATOMIC_RELEASE);
  return id;
}

void python_stacks_start(void) {
  void (**slot)(void *) = (void (**)(void *))(python_api.code_type + python_layout.type_dealloc);
  if (*slot != on_code_freed) {
    free_code = *slot;
    PUBLISH(*slot, on_code_freed);
  }
  /* An interpreter that starts again may reuse the memory of code that it never freed singly. */
  for (size_t i = 0; i < COUNT_OF(code_frees); i++) SHARED_ADD(code_frees[i], 1);
  python_sleepers_start();
  PUBLISH(reading, true);
}

/* A signal handler may have jumped out of a reader, so the wait has an end. */
void python_stacks_stop(void) {
  __atomic_store_n(&reading, false, __ATOMIC_SEQ_CST);
  int naps = 0;
  for (size_t i = 0; i < COUNT_OF(readers); i++)
    while (__atomic_load_n(&readers[i].count, __ATOMIC_SEQ_CST) > 0 && naps++ < STOP_NAPS)
      syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = STOP_NAP_NS}, NULL);
}

void python_stacks_restart(void) {
  python_sleepers_restart();
  for (size_t i = 0; i < COUNT_OF(readers); i++)
    if (readers[i].count) readers[i].count = 0;
}
