#include "record/tags.h"

#include "base/sys.h"
#include "record/capture.h"
#include "record/lock.h"
#include "record/thread.h"

static void set_current(struct thread *thread, struct op *op) {
  thread->tags.current = op;
  thread->tag_key = op ? -(uintptr_t)op->id : 0; /* no page of code has such a number */
}

static struct capture_timing *add_timing(struct tags *tags, const struct op *op) {
  struct capture_timing *timing = NULL;
  registry_lock();
  if (own_array_reserve(&tags->timings, op->id) &&
      (timing = capture_begin(RECORD_TIMING, sizeof *timing))) {
    timing->op = op->id;
    capture_commit();
    own_array_set(&tags->timings, op->id, timing);
  }
  registry_unlock();
  if (!timing) capture_lose(LOSS_NO_MEMORY);
  return timing;
}

static void count_call(struct tags *tags, const struct op *op, uint64_t ns) {
  struct capture_timing *timing = own_array_get(&tags->timings, op->id);
  if (UNLIKELY(!timing) && !(timing = add_timing(tags, op))) return;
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

static bool has_room(struct tags *tags, const struct op *parent) {
  if (LIKELY(!tags->too_deep && tags->depth < CAPTURE_MAX_DEPTH &&
             (!parent || parent->depth < CAPTURE_MAX_DEPTH)))
    return true;
  tags->too_deep++;
  capture_lose(LOSS_TOO_DEEP);
  return false;
}

static void push_frame(struct thread *thread, struct op *op, int64_t start_ns) {
  thread->tags.frames[thread->tags.depth++] = (struct tag_frame){op, start_ns};
  set_current(thread, op);
}

void tags_push(struct thread *thread, const char *name) {
  struct tags *tags = &thread->tags;
  if (!has_room(tags, tags->current)) return;
  struct op *op = ops_find_tag(&tags->cache, tags->current, name);
  push_frame(thread, op, sys_clock_ns(CLOCK_MONOTONIC));
}

void tags_adopt(struct thread *thread, struct op *op) {
  if (has_room(&thread->tags, NULL)) push_frame(thread, op, 0);
}

void tags_pop(struct thread *thread) {
  struct tags *tags = &thread->tags;
  if (UNLIKELY(tags->too_deep)) {
    tags->too_deep--;
  } else if (UNLIKELY(tags->depth == 0)) {
    capture_lose(LOSS_EXTRA_POP);
  } else {
    const struct tag_frame *frame = &tags->frames[--tags->depth];
    if (frame->start_ns)
      count_call(tags, frame->op, (uint64_t)(sys_clock_ns(CLOCK_MONOTONIC) - frame->start_ns));
    set_current(thread, tags->depth ? frame[-1].op : NULL);
  }
}

void tags_add_time(struct thread *thread, const char *name, uint64_t ns) {
  struct tags *tags = &thread->tags;
  if (tags->current && tags->current->depth == CAPTURE_MAX_DEPTH) {
    capture_lose(LOSS_TOO_DEEP);
  } else {
    count_call(tags, ops_find_tag(&tags->cache, tags->current, name), LESSER(ns, INT64_MAX));
  }
}

void tags_end_thread(struct thread *thread) {
  for (uint32_t i = 0; i < thread->tags.depth; i++)
    if (thread->tags.frames[i].start_ns) capture_lose(LOSS_OPEN_TAG);
}

void tags_clear(struct thread *thread) {
  thread->tags.depth = 0;
  thread->tags.too_deep = 0;
  set_current(thread, NULL);
}

void tags_restart(struct thread *thread) {
  struct tags *tags = &thread->tags;
  tags->cache = (struct op_cache){0};
  tags->timings = (struct own_array){0};
  /* The calls that are open at a fork are the parent's. */
  for (uint32_t i = 0; i < tags->depth; i++) tags->frames[i].start_ns = 0;
}
