#include "guest/proc/quick_unwind.h"

#include "guest/lock.h"
#include "guest/private_memory.h"
#include "guest/proc/unwind.h"

enum { SLOT_BITS = 13, SLOTS = 1 << SLOT_BITS, MAX_FRAMES = 256 };

struct known_frame {
  uintptr_t address; /* 0 for an empty slot */
  const void *meaning;
  /* From this frame's stack pointer to its caller's, and to its own return address. The first is 0
   * if it varies, as with alloca. */
  uint32_t bytes, return_offset;
};

/* Its table only grows, under the lock, and is read without one. */
struct quick_unwinder {
  quick_unwind_describer *describe;
  struct lock lock;
  size_t count;
  struct known_frame frames[SLOTS];
};

struct walk {
  struct quick_unwinder *unwinder;
  const void **meanings;
  size_t count, capacity, depth;
  uintptr_t first_pointer;
  struct unwound_frame callee;
  const void *callee_meaning;
};

struct quick_unwinder *quick_unwinder_new(quick_unwind_describer *describe) {
  struct quick_unwinder *unwinder = private_map(sizeof *unwinder);
  if (unwinder) unwinder->describe = describe;
  return unwinder;
}

/* The slot that has `address`, or else the empty one where it belongs. */
static struct known_frame *slot_of(struct quick_unwinder *unwinder, uintptr_t address) {
  for (size_t at = address * 0x9E3779B97F4A7C15 >> (64 - SLOT_BITS);; at = (at + 1) % SLOTS) {
    uintptr_t found = ACQUIRE(unwinder->frames[at].address);
    if (found == address || !found) return &unwinder->frames[at];
  }
}

static void remember(struct quick_unwinder *unwinder, struct known_frame frame) {
  if (!lock_try(&unwinder->lock)) return;
  struct known_frame *slot = slot_of(unwinder, frame.address);
  if (slot->address) {
    if (slot->bytes != frame.bytes) STORE(slot->bytes, 0);
  } else if (unwinder->count < SLOTS / 2) {
    unwinder->count++;
    slot->meaning = frame.meaning;
    slot->bytes = frame.bytes;
    slot->return_offset = frame.return_offset;
    PUBLISH(slot->address, frame.address);
  }
  lock_release(&unwinder->lock);
}

/* Where a frame keeps its return address differs between processors, so it is looked for. */
__attribute__((no_sanitize("address"))) static struct known_frame measure(
    const struct walk *walk, const struct unwound_frame *caller) {
  struct known_frame frame = {walk->callee.address, walk->callee_meaning};
  uintptr_t start = walk->callee.stack_pointer, bytes = caller->stack_pointer - start;
  if (bytes > MIB) return frame; /* the caller is on another stack */
  for (uintptr_t end = bytes; end >= sizeof end && !frame.bytes; end -= sizeof end) {
    frame.return_offset = (uint32_t)(end - sizeof end);
    if (*(const uintptr_t *)(start + frame.return_offset) == caller->address)
      frame.bytes = (uint32_t)bytes;
  }
  return frame;
}

static void add(struct walk *walk, const void *meaning) {
  if (meaning && walk->count < walk->capacity) walk->meanings[walk->count++] = meaning;
}

static bool visit(const struct unwound_frame *frame, void *context) {
  struct walk *walk = context;
  if (frame->stack_pointer < walk->first_pointer) return true;
  if (walk->callee.address) remember(walk->unwinder, measure(walk, frame));
  walk->callee = *frame;
  walk->callee_meaning = walk->unwinder->describe(frame->function);
  if (walk->callee_meaning == QUICK_UNWIND_END) {
    remember(walk->unwinder, (struct known_frame){frame->address, QUICK_UNWIND_END});
    return false;
  }
  add(walk, walk->callee_meaning);
  return ++walk->depth < MAX_FRAMES;
}

/* A frame that varies and has not been caught at it leads to a word that is no known return
 * address. All that is read lies between here and `end`. */
__attribute__((no_sanitize("address"))) static bool walk_known(struct walk *walk, uintptr_t address,
                                                               uintptr_t end) {
  uintptr_t pointer = walk->first_pointer;
  if (end - pointer > 8 * MIB) return false;
  for (const struct known_frame *frame;
       address && ACQUIRE((frame = slot_of(walk->unwinder, address))->address) == address;) {
    if (frame->meaning == QUICK_UNWIND_END) return true;
    uint32_t bytes = LOAD(frame->bytes);
    if (!bytes || bytes > end - pointer) break;
    add(walk, frame->meaning);
    address = *(const uintptr_t *)(pointer + frame->return_offset);
    pointer += bytes;
  }
  return false;
}

__attribute__((noinline)) size_t quick_unwind(struct quick_unwinder *unwinder,
                                              const void *stack_end, const void **meanings,
                                              size_t capacity, bool *was_slow) {
  struct walk walk = {unwinder, meanings, .capacity = capacity,
                      .first_pointer = (uintptr_t)__builtin_dwarf_cfa()};
  *was_slow = !walk_known(&walk, (uintptr_t)__builtin_return_address(0), (uintptr_t)stack_end);
  if (!*was_slow) return walk.count;
  walk.count = 0;
  unwind_each(visit, &walk);
  return walk.count;
}
