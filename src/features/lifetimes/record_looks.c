#include "features/lifetimes/record_looks.h"

#include "capture/site.h"
#include "guest/budget.h"
#include "record/ledger/state.h"

enum { MIN_RISE_BYTES = 16 << 20, MIN_RISE_PART = 8, MIN_BLOCK_BYTES = 1 << 20 };

static struct looks {
  int64_t level_bytes; /* at the last look that a rise asked for */
  uint8_t phase;       /* of the last birth in this round, or PHASE_COUNT */
} looks;

static void ask(void) {
  if (&lifetimes_host && recorder_has(FEATURE_KEEPERS) &&
      budget_allows(CHORE_VARIABLES, URGENCY_NEEDED))
    lifetimes_host.look_soon();
}

/* The first look may come before the new block has been given to its variable. */
void life_looks_see_tick(void) {
  if (UNLIKELY(LOAD(recorder.awaits_tick)) && &lifetimes_host &&
      !lifetimes_host.is_looking_soon() &&
      __atomic_exchange_n(&recorder.awaits_tick, false, __ATOMIC_RELAXED))
    ask();
}

void life_looks_see_birth(const struct capture_lifetime *life, bool is_watched) {
  if (!site_python(life->site) || life->site & SITE_IMPORT) return;
  int64_t before = LOAD(looks.level_bytes);
  /* What a pass makes is in no variable of the user's until it returns. An evaluation has many. */
  bool is_in_pass = life->role != ROLE_OTHER && life->phase != PHASE_EVALUATION;
  bool has_risen = !is_in_pass && life->bytes >= MIN_BLOCK_BYTES &&
                   life->level_bytes - before > GREATER(before / MIN_RISE_PART, MIN_RISE_BYTES);
  bool begins_phase = is_watched && LOAD(looks.phase) != life->phase;
  STORE(looks.phase, life->phase);
  if (has_risen) STORE(looks.level_bytes, life->level_bytes);
  if (has_risen) STORE(recorder.awaits_tick, true);
  if (has_risen || begins_phase) ask();
}

void life_looks_see_round(void) { STORE(looks.phase, PHASE_COUNT); }

void lifetimes_end_look(int64_t cost_ns) { budget_charge(CHORE_VARIABLES, cost_ns); }

void life_looks_restart(void) {
  looks = (struct looks){0};
  STORE(recorder.awaits_tick, false);
}
