/* The one accountant of optional work. The caller asks budget_allows, and puts the work between
 * budget_begin and budget_end.
 *
 * Each kind of work, a chore, runs up a debt of CPU time. As the run goes on, MEMSPY_BUDGET's share
 * of its time pays the debts off, in equal parts. So a chore that is alone gets the whole share,
 * and none can starve another. Time that nobody used is not saved up, and time in which the program
 * did not run earns nothing: work is no slower for coming after a pause, or on a busy machine.
 *
 * Call these inside a guard, so that a forked child does not write to its parent's record. Asking
 * for routine work needs none. Nothing here takes a lock. Threads that ask at the same moment may
 * all be allowed, and each of them is charged. */
#pragma once

#include "capture/chores.h"

/* How much a piece of work matters: the debt, in milliseconds, up to which its chore may do it.
 * That head start is why a short run lacks nothing. Values in between are valid too. */
enum urgency {
  /* It only keeps a figure fresh, and could go on for ever. It goes by the wall clock, and gets an
   * equal part of the default share, however much or little the other chores take. */
  URGENCY_ROUTINE = 0,
  URGENCY_SPARE = 2,    /* it makes a figure a little better */
  URGENCY_USEFUL = 25,  /* without it, a figure is coarse */
  URGENCY_NEEDED = 200, /* without it, a figure is missing */
  URGENCY_VITAL = 500,  /* a verdict rests on it */
};

/* The process's CPU time, or -1 if it cannot be read. */
int64_t budget_process_cpu_ns(void);
/* Forgets the past. `record` has the share, and stays valid until the next call. */
void budget_start(struct capture_budget *record, int64_t now_ns, int64_t (*cpu_clock)(void));

/* Ask only when the work is due: the report lists a refusal as work that was left out. */
bool budget_allows(enum chore chore, enum urgency urgency);
/* The same, for a caller that loses nothing by a refusal. */
bool budget_has_room(enum chore chore, enum urgency urgency);

/* Whether the share of `run_ns` pays for `cost_ns`. */
bool budget_covers(int64_t cost_ns, int64_t run_ns);

struct budget_work {
  int64_t wall_ns, cpu_ns;
};
struct budget_work budget_begin(void);
void budget_end(enum chore chore, struct budget_work work);
/* For work that the caller has timed. */
void budget_charge(enum chore chore, int64_t cost_ns);

void budget_count_pass(bool names_operators);

/* The accountant's two steps, at a time of CLOCK_MONOTONIC_COARSE that the caller gives. */
bool budget_has_room_at(enum chore chore, enum urgency urgency, int64_t now_ns);
void budget_charge_at(enum chore chore, int64_t cost_ns, int64_t now_ns);
