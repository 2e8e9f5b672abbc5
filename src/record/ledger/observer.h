/* Features that follow the accounting without being part of it. Each is called inside a guard,
 * from a slow path, with no lock held unless stated. A member may be NULL. */
#pragma once

#include "base/sys.h"
#include "guest/local.h"
#include "record/ledger/state.h"
#include "record/ledger/types.h"

struct observed_block {
  struct row *row;
  uintptr_t address;
  size_t bytes;
  const void *caller;  /* NULL for a free */
  int64_t peak_before; /* the heap's peak just before this call, which names that peak */
};

struct observer {
  /* A new capture has begun, at start-up or in a forked child, whose inherited blocks are counted
   * by now. Records of the old one are gone. Under the registry lock. */
  void (*restart)(void);
  /* A heap block of at least heap_fast_limit bytes was counted. It does not come for the calls that
   * record/blocks/repeats.h counts. */
  void (*large_alloc)(const struct observed_block *block);
  /* A block of another space was counted, whose free will come whole. Samples are left out. */
  void (*added)(const struct observed_block *block, uint64_t site);
  /* A block that was given to block_map_watch is freed: before the real free, except in realloc.
   * For a space other than the heap it comes if that `tells_frees`, under its lock. */
  void (*watched_free)(const struct observed_block *block);
  /* While recorder.tells_counts is set: a slow path has counted a block, which is negative for a
   * free. Its site, if it has one, changed by `site_bytes`. It comes before the two above, and
   * for a space other than the heap under that space's lock. */
  void (*counted)(struct ledger *ledger, uint64_t site, int64_t site_bytes, int64_t bytes);
  /* Comes before a tick or a step, if the coarse clock has moved since it last came: a few hundred
   * times a second at most. The place for routine work. */
  void (*time_passed)(void);
  /* The level of `space` has moved by some tens of KiB. For the heap it also comes just before a
   * large block's free is counted. */
  void (*tick)(struct space *space);
  /* Gives a new block's site (capture/site.h) with what this observer knows of the calling thread's
   * stack added. `site` has what the observers before it added. */
  uint64_t (*locate)(uint64_t site, const struct row *row, size_t bytes);
  /* The id of the calling thread's own stack in an interpreter, with its marks; or 0. */
  uint32_t (*script_stack)(void);
  /* The program is about to free, unmap or discard this much at once, and its pages may go. */
  void (*releasing)(size_t bytes);
  /* The program has mapped a file, whose descriptor is still open. */
  void (*file_mapped)(int fd, size_t bytes);
  void (*failure)(struct row *row, size_t bytes);
  void (*step)(void);
  /* A call of a model has ended, and was no step: the program trains, or marks its own steps. */
  void (*batch)(void);
  void (*reset)(void);
  /* The program's work has ended, and nothing has been torn down yet. It comes at most once, and
   * may come in a signal handler. A process that is killed or calls exec never has it. */
  void (*work_ended)(void);
  /* The program is ending, or has asked for its report. */
  void (*report)(bool at_exit);
};

enum { MAX_OBSERVERS = 32 };

/* features/observers.c has the list, which ends with NULL. */
extern INTERNAL const struct observer *const observers[];

/* Runs `statement` with `each` set to every observer's function for `event`. Most have few events,
 * so each use keeps its own list of those functions, with its length plus one. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its second argument */
#define OBSERVERS_WITH(event, each, statement)                                         \
  do {                                                                                 \
    static struct {                                                                    \
      size_t end;                                                                      \
      __typeof__(&*(*observers)->event) functions[MAX_OBSERVERS];                      \
    } known;                                                                           \
    size_t end = ACQUIRE(known.end);                                                   \
    if (UNLIKELY(!end)) {                                                              \
      for (size_t at = 0; observers[at]; at++)                                         \
        if (observers[at]->event) STORE(known.functions[end++], observers[at]->event); \
      PUBLISH(known.end, ++end);                                                       \
    }                                                                                  \
    for (size_t at = 0; at + 1 < end; at++) {                                          \
      __auto_type each = LOAD(known.functions[at]);                                    \
      statement;                                                                       \
    }                                                                                  \
  } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

#define OBSERVERS_TELL(event, ...) OBSERVERS_WITH(event, each, each(__VA_ARGS__))

ALWAYS_INLINE void observer_tell_count(struct ledger *ledger, uint64_t site, int64_t site_bytes,
                                       int64_t bytes) {
  if (UNLIKELY(LOAD(recorder.tells_counts)))
    OBSERVERS_TELL(counted, ledger, site, site_bytes, bytes);
}

static inline void observers_tell_time(void) {
  int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC_COARSE);
  if (LIKELY(now_ns == LOAD(recorder.told_time_ns))) return;
  STORE(recorder.told_time_ns, now_ns);
  OBSERVERS_TELL(time_passed, );
}

static inline void observers_tick(struct space *space) {
  observers_tell_time();
  OBSERVERS_TELL(tick, space);
}

enum { OBSERVER_TICK_BYTES = 32 << 10 };

/* Whether the level has moved far enough for a tick. For the ledger's writer. */
static inline bool observer_tick_is_due(struct ledger *ledger) {
  if (!ledger->record) return false;
  int64_t moved = ledger->record->bytes.value - ledger->bytes_at_tick;
  if (LIKELY(moved < OBSERVER_TICK_BYTES && moved > -OBSERVER_TICK_BYTES && !local.slow_calls))
    return false;
  ledger->bytes_at_tick += moved;
  return true;
}
