/* One space's log of lifetimes (format.h). Its lock guards all of it, and may be taken under the
 * space's own. */
#pragma once

#include "features/log/format.h"
#include "record/ledger/types.h"

struct life_log {
  struct lock lock;
  const struct space *space;
  struct capture_life_log *record;
  struct capture_step_peaks *steps; /* NULL until there are steps */
  struct role_space *roles;         /* NULL unless roles are followed in it */
  /* owner: the life; bytes: how many births came before it, which orders the untimed ones too */
  struct table alive;
  uint64_t births;
  int64_t role_bytes[ROLE_COUNT]; /* of the blocks that are alive */
  struct private_array chunks;
  struct capture_lifetime *vacant; /* a list: each one's `site` is the distance to the next */
  size_t slot_count, vacant_count, untimed_count;
  size_t refusals; /* that must come before the next sweep, since the last one found little */
  size_t round_births;
  uint64_t pass_began; /* the moment of the last pass that seemed untrained */
  char last_dtype[24];
  uint16_t last_dtype_number;
};

/* NULL if the space has no log and none is to be made. */
struct life_log *life_log_of(const struct space *space, bool makes);
/* NULL, with no lock taken, if the space has no log and none is to be made. */
struct life_log *life_log_lock(const struct space *space, bool makes);
/* Locks the log after `previous`, which it unlocks. */
struct life_log *life_log_lock_next(struct life_log *previous);
void life_logs_forget(void);
/* The highest level of the open step, or 0. It takes no lock. */
int64_t life_log_step_high(const struct space *space);

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. Do not jump out of it. */
#define EACH_LOG(log) for (struct life_log *log = NULL; (log = life_log_lock_next(log));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Call it before any change, with the space's peak as it stood before that change. */
void life_log_see_peak(struct life_log *log, int64_t peak_bytes);

/* Gives a timed `life` its moment and a slot. NULL without room. */
struct capture_lifetime *life_log_add(struct life_log *log, struct capture_lifetime life);
/* From now on that slot's block is alive at `address`, where no other is. */
void life_log_settle(struct life_log *log, uint64_t address, struct capture_lifetime *slot);

/* The start of an untimed life, by both of a log's counts. */
struct life_age {
  uint64_t moment, births;
};

static inline struct life_age life_log_now(const struct life_log *log) {
  return (struct life_age){log->record->clock, log->births};
}

/* Does both for an untimed life. Those with a label get more room. Returns false without any. */
bool life_log_add_untimed(struct life_log *log, uint64_t address, struct capture_lifetime life,
                          struct life_age age, bool has_label);
/* The block at `address` is freed, if there is one. */
void life_log_retire(struct life_log *log, uint64_t address, enum phase phase);

struct capture_lifetime *life_log_slot(const struct life_log *log, size_t index);
/* Of the blocks that are alive, or NULL. The second finds only those that are timed. */
struct table_entry *life_log_entry(const struct life_log *log, uint64_t address);
struct capture_lifetime *life_log_find(const struct life_log *log, uint64_t address);

/* Ends the open round, if there is one, keeps it if it is worth that, and opens `next`. */
void life_log_turn(struct life_log *log, struct capture_round next);
/* The highest level in any round whose reads were all seen. */
int64_t life_log_watched_high(const struct life_log *log);
