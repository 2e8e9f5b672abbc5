/* A thread's own index of the ops that it has used, so that a tag begins and ends with no lock.
 *
 * Between two uses of one op a model runs thousands of others, and what memspy keeps for it has
 * left the processor's cache. So each use remembers the two that came after it last. Those are
 * tried before the index, and are fetched ahead of time. A guess is always checked. */
#pragma once

#include <string.h>

#include "record/ledger/ops.h"

struct op_use {
  struct op *op;
  struct op_use *next[2];
  struct capture_timing *timing; /* NULL until a call has been timed */
  /* The op's heap cell and its row. They hold while `epoch` is thread_shortcut_epoch. */
  struct capture_cell *cell;
  uint32_t row, epoch;
  /* The layer that it was last begun for, and the engine's stamp on that layer's name then. */
  uintptr_t layer;
  uint64_t layer_stamp;
};

/* Valid when zeroed. */
struct op_uses {
  struct op_use *last; /* that uses_follow gave */
  struct op_use **slots;
  uint32_t capacity, count;
  struct op_use *room, *room_end; /* uses lie side by side, in the order of their first calls */
  struct op_use overflow;
};

/* NULL unless the thread has used a child of `parent` with just this name. */
struct op_use *uses_search(const struct op_uses *uses, const struct op *parent, const char *name);

/* These never fail: beyond a limit they give the use of ops_overflow(). */
struct op_use *uses_of(struct op_uses *uses, struct op *op);
/* Finds or adds a child of `parent`, which is NULL for the root. */
struct op_use *uses_find(struct op_uses *uses, struct op *parent, enum capture_op_kind kind,
                         const char *name);

ALWAYS_INLINE bool uses_matches(const struct op_use *use, uint32_t parent_id, const char *name) {
  return use && use->op->key.parent == parent_id && strcmp(use->op->name, name) == 0;
}

/* A layer is known by its key, and so needs no name. */
ALWAYS_INLINE void uses_prefetch(const struct op_use *use, bool only_layers) {
  if (!use || (only_layers && !use->layer)) return;
  __builtin_prefetch(use->op);
  if (!only_layers) __builtin_prefetch(use->op->name + 16);
  __builtin_prefetch(use->next[0]);
  __builtin_prefetch(use->next[1]);
  __builtin_prefetch(use->timing);
  __builtin_prefetch((void *)((uintptr_t)use->cell + offsetof(struct capture_cell, seen_peak)));
}

ALWAYS_INLINE struct op_use *uses_take(struct op_uses *uses, struct op_use *use, bool only_layers) {
  uses_prefetch(use->next[0], only_layers);
  uses_prefetch(use->next[1], only_layers);
  return uses->last = use;
}

/* uses_find, for the next op that the thread begins. */
ALWAYS_INLINE struct op_use *uses_follow(struct op_uses *uses, struct op *parent,
                                         enum capture_op_kind kind, const char *name) {
  struct op_use *last = uses->last, *use;
  uint32_t parent_id = parent ? parent->id : 0;
  if (UNLIKELY(!last || !name)) {
    use = uses_find(uses, parent, kind, name);
  } else if (!uses_matches(use = last->next[0], parent_id, name) &&
             !uses_matches(use = last->next[1], parent_id, name)) {
    use = uses_find(uses, parent, kind, name);
    last->next[1] = last->next[0];
    last->next[0] = use;
  }
  return uses_take(uses, use, false);
}
