/* A slot holds what one live thread needs. When the thread ends the slot keeps its counters and
 * goes to the next new thread, so memory follows the most threads that were alive at once. */
#pragma once

#include "guest/sampler.h"
#include "guest/stopwatch.h"
#include "record/ledger/ledger.h"
#include "record/threads/uses.h"

enum frame_kind { FRAME_PUSHED, FRAME_ADOPTED, FRAME_RANGE, FRAME_LAYER };

struct tag_frame {
  struct op *op;
  struct op_use *use;   /* of `op` */
  struct op_use *timed; /* of the path that the frame began with */
  int64_t start_ns;     /* 0 for a frame that is not timed */
  uintptr_t key;        /* 0 unless it is an open range or layer; other threads read it */
  enum frame_kind kind;
};

struct tags {
  struct op *current; /* NULL when untagged */
  uint32_t depth;
  uint32_t ended_count; /* of `ended` */
  uint64_t too_deep;    /* pushes beyond the limit that have not been popped */
  struct stopwatch stopwatch;
  struct op_uses uses;
  struct tag_frame frames[CAPTURE_MAX_DEPTH];
  /* Ranges that other threads have ended. This thread drops them when it next uses its tags. */
  struct tag_end {
    uintptr_t key;
    int64_t end_ns;
  } ended[CAPTURE_MAX_DEPTH];
  struct tags *next; /* among those that have had a range */
  bool listed;
};

enum { THREAD_SHORTCUTS = 2048, THREAD_CODE_PAGE_BITS = 12 };

/* Remembers the heap cell for a page of code that calls untagged. */
struct shortcut {
  uintptr_t key; /* 0 for none */
  struct capture_cell *cell;
};

enum {
  SIZE_STREAMS = 96, /* the last takes all blocks from 120 KiB on */
  STREAM_OF_RISES = SIZE_STREAMS,
  STREAM_COUNT
};

/* For record/sites/streams.h. */
struct streams {
  int32_t until_pick[STREAM_COUNT]; /* each sampler's own, kept together for the fast path */
  struct sampler samplers[STREAM_COUNT];
};

struct thread {
  struct op_use *tag_use; /* of the current tag; NULL when untagged */
  struct ledger heap;
  _Alignas(64) struct streams streams;
  struct shortcut shortcuts[THREAD_SHORTCUTS];
  struct tags tags;
  const void *repeated_block; /* record/blocks/repeats.h; NULL for none */
  struct block_map_large *repeated_entry;
  bool has_freed_repeated;
  const void *owner; /* the address of its thread-local data; NULL when free */
  struct thread *next;
};

/* It rises each time that the shortcuts are forgotten, and is never 0. */
extern INTERNAL uint32_t thread_shortcut_epoch;

ALWAYS_INLINE uintptr_t thread_page_key(const void *caller) {
  return (uintptr_t)caller | ((1 << THREAD_CODE_PAGE_BITS) - 1);
}

ALWAYS_INLINE struct shortcut *thread_page_shortcut(struct thread *thread, const void *caller) {
  /* As an offset in bytes it takes one shift, and as an index two. */
  size_t offset = (uintptr_t)caller / ((1 << THREAD_CODE_PAGE_BITS) / sizeof(struct shortcut)) &
                  (THREAD_SHORTCUTS - 1) * sizeof(struct shortcut);
  return (struct shortcut *)((char *)thread->shortcuts + offset);
}

/* Finds the heap cell that a call from `caller` is charged to, and its row, if they are known. */
ALWAYS_INLINE bool thread_try_shortcut(struct thread *thread, const void *caller,
                                       struct capture_cell **cell, uint32_t *row) {
  const struct op_use *use = thread->tag_use;
  if (use) {
    *cell = use->cell;
    *row = use->row;
    return LIKELY(use->epoch == PEEK(thread_shortcut_epoch));
  }
  const struct shortcut *shortcut = thread_page_shortcut(thread, caller);
  if (UNLIKELY(PEEK(shortcut->key) != thread_page_key(caller))) return false;
  *cell = shortcut->cell;
  *row = (*cell)->row;
  return true;
}
