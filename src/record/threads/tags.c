#include "record/threads/tags.h"

#include "base/sys.h"
#include "capture/writer.h"
#include "guest/lock.h"

static struct tags *with_ranges; /* a list that only grows */
static struct lock ended_lock;   /* for `ended` in all threads */

ALWAYS_INLINE void set_current(struct thread *thread, const struct tag_frame *frame) {
  thread->tags.current = frame ? frame->op : NULL;
  thread->tag_use = frame ? frame->use : NULL;
}

__attribute__((noinline)) static struct capture_timing *add_timing(struct op_use *use) {
  registry_lock();
  if (ops_write(use->op) && (use->timing = capture_begin(RECORD_TIMING, sizeof *use->timing))) {
    use->timing->op = use->op->id;
    capture_commit();
  }
  registry_unlock();
  if (!use->timing) capture_lose(LOSS_NO_MEMORY);
  return use->timing;
}

ALWAYS_INLINE void count_call(struct op_use *use, uint64_t ns) {
  struct capture_timing *timing = use->timing;
  if (UNLIKELY(!timing) && !(timing = add_timing(use))) return;
  uint64_t resets = LOAD(capture_header->resets);
  if (UNLIKELY(timing->resets != resets)) {
    timing->calls = timing->total_ns = timing->max_ns = 0;
    PUBLISH(timing->resets, resets);
  }
  if (timing->calls == 0 || ns < timing->min_ns) timing->min_ns = ns;
  if (ns > timing->max_ns) timing->max_ns = ns;
  timing->total_ns = LESSER(timing->total_ns + ns, INT64_MAX);
  timing->calls++;
}

ALWAYS_INLINE bool fits(const struct tags *tags, const struct op *parent) {
  return !tags->too_deep && tags->depth < CAPTURE_MAX_DEPTH &&
         (!parent || parent->depth < CAPTURE_MAX_DEPTH);
}

ALWAYS_INLINE bool has_room(const struct tags *tags, const struct op *parent) {
  if (LIKELY(fits(tags, parent))) return true;
  capture_lose(LOSS_TOO_DEEP);
  return false;
}

ALWAYS_INLINE int64_t now_ns(struct tags *tags) { return stopwatch_now_ns(&tags->stopwatch); }

ALWAYS_INLINE void set_frame(struct tag_frame *frame, struct tag_frame value) {
  frame->op = value.op;
  frame->use = value.use;
  frame->timed = value.timed;
  frame->start_ns = value.start_ns;
  frame->kind = value.kind;
  PUBLISH(frame->key, value.key);
}

/* `use` is NULL for no tag. */
ALWAYS_INLINE void push_frame(struct thread *thread, enum frame_kind kind, struct op_use *use,
                              uintptr_t key, int64_t start_ns) {
  struct tag_frame frame = {use ? use->op : NULL, use, use, start_ns, key, kind};
  set_frame(&thread->tags.frames[thread->tags.depth++], frame);
  set_current(thread, &frame);
}

static void push_adopted(struct thread *thread, struct op *op, uintptr_t key) {
  push_frame(thread, FRAME_ADOPTED, op ? uses_of(&thread->tags.uses, op) : NULL, key, 0);
}

/* The op of the same name and kind under another parent. */
static struct op_use *moved(struct tags *tags, const struct op *op, struct op *parent) {
  return uses_find(&tags->uses, parent, ops_whole_kind(op), op->name);
}

/* The op that a layer hangs from when it begins above the first `count` frames: their path with
 * the enclosing layer taken out. Sets `*outermost` if there is no such layer. */
static struct op *layer_parent(struct tags *tags, uint32_t count, bool *outermost) {
  uint32_t at = count;
  while (at && tags->frames[at - 1].kind != FRAME_LAYER &&
         tags->frames[at - 1].kind != FRAME_ADOPTED)
    at--;
  *outermost = !at || tags->frames[at - 1].kind != FRAME_LAYER;
  if (*outermost) return count ? tags->frames[count - 1].op : NULL;
  struct op *parent = tags->frames[at - 1].op->parent;
  for (; at < count; at++) parent = moved(tags, tags->frames[at].op, parent)->op;
  return parent;
}

/* Moves the frames above `at` down over it. Each key is written to its new place before its old
 * one is reused, so a thread that searches from the top cannot miss it. */
__attribute__((noinline)) static void close_gap(struct tags *tags, uint32_t at) {
  for (; at + 1 < tags->depth; at++) {
    struct tag_frame frame = tags->frames[at + 1];
    if (frame.kind != FRAME_ADOPTED && frame.op != ops_overflow()) {
      bool outermost;
      struct op *parent = at ? tags->frames[at - 1].op : NULL;
      if (frame.kind == FRAME_LAYER) parent = layer_parent(tags, at, &outermost);
      frame.use = moved(tags, frame.op, parent);
      frame.op = frame.use->op;
    }
    set_frame(&tags->frames[at], frame);
  }
}

/* `end_ns` is 0 for now. */
ALWAYS_INLINE void end_frame(struct thread *thread, uint32_t at, int64_t end_ns) {
  struct tags *tags = &thread->tags;
  const struct tag_frame *frame = &tags->frames[at];
  if (frame->start_ns) {
    int64_t ns = (end_ns ? end_ns : now_ns(tags)) - frame->start_ns;
    count_call(frame->timed, (uint64_t)GREATER(ns, 1)); /* the stopwatch may step back a little */
  }
  if (UNLIKELY(at + 1 < tags->depth)) close_gap(tags, at);
  PUBLISH(tags->frames[--tags->depth].key, 0);
  set_current(thread, tags->depth ? &tags->frames[tags->depth - 1] : NULL);
}

HOT static bool end_by_key(struct thread *thread, uintptr_t key, int64_t end_ns) {
  uint32_t at = thread->tags.depth;
  while (at && thread->tags.frames[at - 1].key != key) at--;
  if (at) end_frame(thread, at - 1, end_ns);
  return at;
}

__attribute__((noinline)) static void drop_ended(struct thread *thread) {
  struct tags *tags = &thread->tags;
  lock_take(&ended_lock);
  for (uint32_t i = 0; i < tags->ended_count; i++)
    end_by_key(thread, tags->ended[i].key, tags->ended[i].end_ns);
  STORE(tags->ended_count, 0);
  lock_release(&ended_lock);
}

ALWAYS_INLINE struct tags *up_to_date(struct thread *thread) {
  if (UNLIKELY(LOAD(thread->tags.ended_count))) drop_ended(thread);
  return &thread->tags;
}

__attribute__((noinline)) static void end_elsewhere(uintptr_t key) {
  for (struct tags *tags = ACQUIRE(with_ranges); tags; tags = tags->next) {
    uint32_t at = CAPTURE_MAX_DEPTH;
    while (at && ACQUIRE(tags->frames[at - 1].key) != key) at--;
    if (!at) continue;
    lock_take(&ended_lock);
    if (tags->ended_count < COUNT_OF(tags->ended)) {
      tags->ended[tags->ended_count] = (struct tag_end){key, sys_clock_ns(CLOCK_MONOTONIC)};
      BUMP(tags->ended_count, 1);
    }
    lock_release(&ended_lock);
  }
}

void tags_push(struct thread *thread, enum capture_op_kind kind, const char *name) {
  struct tags *tags = up_to_date(thread);
  if (has_room(tags, tags->current)) {
    struct op_use *use = uses_follow(&tags->uses, tags->current, kind, name);
    push_frame(thread, FRAME_PUSHED, use, 0, now_ns(tags));
  } else {
    tags->too_deep++;
  }
}

void tags_adopt(struct thread *thread, struct op *op) {
  if (has_room(up_to_date(thread), NULL)) {
    push_adopted(thread, op, 0);
  } else {
    thread->tags.too_deep++;
  }
}

void tags_pop(struct thread *thread) {
  struct tags *tags = up_to_date(thread);
  uint32_t at = tags->depth;
  while (at && UNLIKELY(tags->frames[at - 1].key)) at--;
  if (UNLIKELY(tags->too_deep)) {
    tags->too_deep--;
  } else if (UNLIKELY(at == 0)) {
    capture_lose(LOSS_EXTRA_POP);
  } else {
    end_frame(thread, at - 1, 0);
  }
}

HOT void tags_begin_range(struct thread *thread, enum capture_op_kind kind, const char *name,
                          uintptr_t key) {
  struct tags *tags = up_to_date(thread);
  if (UNLIKELY(!tags->listed)) {
    registry_lock();
    tags->next = with_ranges;
    PUBLISH(with_ranges, tags);
    tags->listed = true;
    registry_unlock();
  }
  if (!has_room(tags, tags->current)) return;
  struct op_use *use = uses_follow(&tags->uses, tags->current, kind, name);
  push_frame(thread, FRAME_RANGE, use, key, kind == ops_stated(TAG_HELPER) ? 0 : now_ns(tags));
}

HOT void tags_end_range(struct thread *thread, uintptr_t key) {
  up_to_date(thread);
  if (UNLIKELY(!end_by_key(thread, key, 0))) end_elsewhere(key);
}

HOT bool tags_begin_layer(struct thread *thread, const char *name, uintptr_t key) {
  struct tags *tags = up_to_date(thread);
  if (!has_room(tags, tags->current)) return false;
  bool outermost;
  struct op_use *use = uses_follow(&tags->uses, layer_parent(tags, tags->depth, &outermost),
                                   ops_stated(TAG_LAYER), name);
  push_frame(thread, FRAME_LAYER, use, key, now_ns(tags));
  return outermost;
}

void tags_remember_layer(struct thread *thread, uintptr_t key, uint64_t stamp) {
  const struct tags *tags = &thread->tags;
  if (!tags->depth || tags->frames[tags->depth - 1].key != key) return;
  /* The op's kind must say which frame to begin, and another use of its path may have set that. */
  if ((tags->frames[tags->depth - 1].kind == FRAME_LAYER) != (ops_kind(tags->current) == TAG_LAYER))
    return;
  thread->tag_use->layer = key;
  thread->tag_use->layer_stamp = stamp;
}

HOT bool tags_try_known_layer(struct thread *thread, uintptr_t key, uint64_t stamp) {
  struct tags *tags = up_to_date(thread);
  const struct op_use *last = tags->uses.last;
  if (!last || !tags->current || !fits(tags, tags->current)) return false;
  struct op_use *use = last->next[0] && last->next[0]->layer == key ? last->next[0] : last->next[1];
  if (!use || use->layer != key || use->layer_stamp != stamp) return false;
  bool is_layer = ops_kind(use->op) == TAG_LAYER;
  if (use->op->parent != (is_layer ? tags->current->parent : tags->current) ||
      (is_layer && tags->frames[tags->depth - 1].kind != FRAME_LAYER))
    return false;
  /* Its frees will look for its cell there. */
  __builtin_prefetch(&thread->heap.cells.slots[use->row & thread->heap.cells.mask]);
  push_frame(thread, is_layer ? FRAME_LAYER : FRAME_RANGE, uses_take(&tags->uses, use, true), key,
             now_ns(tags));
  return true;
}

HOT void tags_end_layer(struct thread *thread, uintptr_t key) {
  up_to_date(thread);
  end_by_key(thread, key, 0);
}

void tags_begin_borrowed(struct thread *thread, struct op *op, uintptr_t key,
                         bool keeps_open_tags) {
  struct tags *tags = up_to_date(thread);
  for (uint32_t i = 0; keeps_open_tags && i < tags->depth && has_room(tags, op); i++) {
    const struct op *own = tags->frames[i].op;
    if (own) op = moved(tags, own, op)->op;
  }
  if (has_room(tags, NULL)) push_adopted(thread, op, key);
}

struct op *tags_child(struct thread *thread, const char *name) {
  struct tags *tags = up_to_date(thread);
  return has_room(tags, tags->current) ? uses_find(&tags->uses, tags->current, OP_TAG, name)->op
                                       : ops_overflow();
}

void tags_add_time(struct thread *thread, const char *name, uint64_t ns) {
  struct tags *tags = up_to_date(thread);
  if (tags->current && tags->current->depth == CAPTURE_MAX_DEPTH) {
    capture_lose(LOSS_TOO_DEEP);
  } else {
    count_call(uses_find(&tags->uses, tags->current, OP_TAG, name), LESSER(ns, INT64_MAX));
  }
}

void tags_count_call(struct thread *thread, struct op *op, uint64_t ns) {
  count_call(uses_of(&thread->tags.uses, op), ns);
}

void tags_end_thread(struct thread *thread) {
  const struct tags *tags = up_to_date(thread);
  /* A range may outlive the thread that began it. */
  for (uint32_t i = 0; i < tags->depth; i++)
    if (tags->frames[i].start_ns && !tags->frames[i].key) capture_lose(LOSS_OPEN_TAG);
}

void tags_clear(struct thread *thread) {
  while (thread->tags.depth) STORE(thread->tags.frames[--thread->tags.depth].key, 0);
  thread->tags.too_deep = 0;
  set_current(thread, NULL);
}

void tags_restart(struct thread *thread) {
  struct tags *tags = &thread->tags;
  /* Open frames keep their old uses, whose cells the new epoch has voided. */
  tags->uses = (struct op_uses){0};
  /* The calls that are open at a fork are the parent's. */
  for (uint32_t i = 0; i < tags->depth; i++) tags->frames[i].start_ns = 0;
}
