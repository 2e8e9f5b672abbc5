#include "guest/proc/recent_traces.h"

#include <string.h>

#include "guest/lock.h"

enum { RECENT_COUNT = 16, MAX_FRAME_BYTES = 64 << 10, SAVED_REGISTERS = 6 };

static struct lock lock;
static uintptr_t starts[RECENT_COUNT]; /* 0 while an entry is not whole, as a fork may find it */
static size_t next;
static struct recent {
  struct trail trail;
  struct trace trace;
} recent[RECENT_COUNT];

__attribute__((no_sanitize("address"))) static uintptr_t word_at(uintptr_t place) {
  return *(const uintptr_t *)place;
}

/* It goes outwards, so each word that it reads lies in a frame that has been found alive. */
static bool is_intact(const struct trail *trail) {
  for (size_t i = 0; i < trail->count; i++)
    if (word_at(trail->start + trail->offsets[i]) != trail->values[i]) return false;
  return true;
}

static void copy(struct trace *to, const struct trace *from) {
  memcpy(to, from, offsetof(struct trace, frames) + from->count * sizeof *from->frames);
}

bool recent_traces_find(uintptr_t start, struct trace *trace) {
  if (!lock_try(&lock)) return false;
  size_t at = 0;
  while (at < RECENT_COUNT && (starts[at] != start || !is_intact(&recent[at].trail))) at++;
  if (at < RECENT_COUNT) copy(trace, &recent[at].trace);
  lock_release(&lock);
  return at < RECENT_COUNT;
}

struct trail *recent_traces_begin(uintptr_t start) {
  if (!lock_try(&lock)) return NULL;
  next = (next + 1) % RECENT_COUNT;
  PUBLISH(starts[next], 0);
  recent[next].trail.start = start;
  recent[next].trail.count = 0;
  return &recent[next].trail;
}

static void add_word(struct trail *trail, uintptr_t place) {
  if (trail->count == TRAIL_MAX_WORDS) trail->start = 0;
  if (!trail->start) return;
  trail->offsets[trail->count] = (uint32_t)(place - trail->start);
  trail->values[trail->count++] = word_at(place);
}

static uintptr_t last_place(const struct trail *trail) {
  return trail->start + (trail->count ? trail->offsets[trail->count - 1] : 0);
}

/* A return address that is not just below its frame, as on some processors, spoils the trail. So
 * does a frame that is far from the last, since it may be on another stack. */
void recent_traces_add_frame(struct trail *trail, uintptr_t address, uintptr_t stack_pointer) {
  uintptr_t place = stack_pointer - sizeof address;
  if (!trail->start || (!trail->count && place < trail->start)) return;
  if (place - last_place(trail) > MAX_FRAME_BYTES || word_at(place) != address) trail->start = 0;
  add_word(trail, place);
}

/* A frame of varying size may hide an old return address. Its true end is in a register, which a
 * callee has saved just below its own return address. So any word there that points into the
 * callers' frames is part of the trail. */
static void add_frame_pointers(struct trail *trail) {
  uintptr_t below = trail->start, end = last_place(trail);
  for (size_t i = 0, frames = trail->count; i < frames && trail->start; i++) {
    uintptr_t top = trail->start + trail->offsets[i];
    for (uintptr_t at = GREATER(below, top - SAVED_REGISTERS * sizeof at); at < top;
         at += sizeof at)
      if (word_at(at) > top && word_at(at) <= end) add_word(trail, at);
    below = top + sizeof top;
  }
}

void recent_traces_end(struct trail *trail, const struct trace *trace) {
  add_frame_pointers(trail);
  copy(&recent[next].trace, trace);
  if (trail->count) PUBLISH(starts[next], trail->start);
  lock_release(&lock);
}
