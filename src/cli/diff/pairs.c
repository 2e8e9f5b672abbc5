#include "cli/diff/pairs.h"

#include <string.h>

#include "cli/common/cli.h"
#include "cli/load/load.h"
#include "cli/show/ranks.h"
#include "features/job/analyse.h"

/* The processes of a run that have no partner yet; a taken one becomes NULL. */
struct side {
  struct report_process **items;
  size_t count;
};

static int by_main_then_size(const void *a, const void *b) {
  const struct report_process *first = *(struct report_process *const *)a,
                              *second = *(struct report_process *const *)b;
  int order = COMPARE(second->main, first->main);
  if (!order) order = COMPARE(first->rank, second->rank);
  return order ? order : COMPARE(report_peak_bytes(second), report_peak_bytes(first));
}

static bool is_sizeable(const struct report_process *process) {
  return process->main || !(process_is_minor(process) || job_is_wrapper(process));
}

static struct side side_of(struct arena *arena, const struct report *run, bool with_minor) {
  struct side side = {ARENA_NEW(arena, struct report_process *, run->process_count)};
  for (struct report_process *at = run->processes; at < run->processes + run->process_count; at++)
    if (with_minor || is_sizeable(at)) side.items[side.count++] = at;
  arena_sort(arena, side.items, side.count, sizeof(struct report_process *), by_main_then_size);
  return side;
}

static bool is_same_process(const struct report_process *a, const struct report_process *b) {
  return a->pid == b->pid && a->start_unix_ns == b->start_unix_ns && a->start_unix_ns >= 0 &&
         strcmp(a->host, b->host) == 0;
}

/* A fork has its parent's command, which may be what differs between the runs. */
static bool has_same_role(const struct report_process *a, const struct report_process *b) {
  return !a->main && !b->main && a->rank == b->rank && a->forked == b->forked &&
         (a->state == STATE_REPLACED) == (b->state == STATE_REPLACED) &&
         (a->forked || job_same_command(a->command, b->command));
}

static bool has_same_program(const struct report_process *a, const struct report_process *b) {
  return !a->main && !b->main && a->rank == b->rank && !a->forked && !b->forked &&
         strncmp(a->command, b->command, strcspn(a->command, " ") + 1) == 0;
}

static void match(struct arena *arena, struct process_pairs *pairs, struct side old,
                  struct side new,
                  bool (*belong)(const struct report_process *, const struct report_process *)) {
  size_t first_free = 0;
  for (size_t i = 0; i < new.count; i++) {
    while (first_free < old.count && !old.items[first_free]) first_free++;
    for (size_t j = first_free; new.items[i] && j < old.count; j++) {
      if (!old.items[j] || !belong(old.items[j], new.items[i])) continue;
      *ARENA_APPEND(arena, pairs->items, pairs->count) =
          (struct process_pair){old.items[j], new.items[i]};
      old.items[j] = new.items[i] = NULL;
    }
  }
}

static void match_mains(struct arena *arena, struct process_pairs *pairs, const struct report *old,
                        const struct report *new) {
  struct ranks before = ranks_find(arena, old), after = ranks_find(arena, new);
  for (size_t i = 0; i < after.count; i++) {
    struct report_process *partner = ranks_main(&before, after.mains[i]->rank);
    if (partner)
      *ARENA_APPEND(arena, pairs->items, pairs->count) =
          (struct process_pair){partner, after.mains[i]};
  }
  if (pairs->count && (pairs->count < before.count || pairs->count < after.count))
    cli_say("the old run has %zu ranks and the new one %zu; only the %zu in common are compared",
            before.count, after.count, pairs->count);
  if (!pairs->count)
    *ARENA_APPEND(arena, pairs->items, pairs->count) =
        (struct process_pair){process_leading(old), process_leading(new)};
}

/* What a fork of `parent` would begin with: its live bytes, and none of its history. */
static struct report_process as_inherited(struct arena *arena,
                                          const struct report_process *parent) {
  struct report_process fork = *parent;
  fork.spaces = ARENA_NEW(arena, struct report_space, fork.space_count);
  for (size_t i = 0; i < fork.space_count; i++) {
    struct report_space *space = &fork.spaces[i];
    *space = parent->spaces[i];
    space->peak_bytes = space->at_peak_bytes = space->live_bytes;
    space->total_bytes = space->allocs = space->frees = 0;
    space->ops = ARENA_NEW(arena, struct report_op, space->op_count);
    for (size_t j = 0; j < space->op_count; j++) {
      struct report_op *op = &space->ops[j];
      *op = parent->spaces[i].ops[j];
      op->peak_bytes = op->at_peak_bytes = op->live_bytes;
      op->total_bytes = op->allocs = op->frees = 0;
    }
  }
  return fork;
}

/* A process that had recorded nothing at the old reading had what it inherited, or nothing. A fork
 * makes its capture only when it first allocates. */
static void match_newcomers(struct arena *arena, struct process_pairs *pairs,
                            const struct report *old, struct side new) {
  for (size_t i = 0; i < new.count; i++) {
    struct report_process *newcomer = new.items[i];
    if (!newcomer) continue;
    struct report_process *before = ARENA_NEW(arena, struct report_process, 1);
    for (size_t j = 0; newcomer->forked && j < old->process_count; j++)
      if (old->processes[j].pid == newcomer->parent_pid &&
          old->processes[j].state != STATE_REPLACED)
        *before = as_inherited(arena, load_whole(arena, &old->processes[j]));
    before->peak_rss_bytes = REPORT_UNMEASURED;
    before->pid = newcomer->pid;
    before->rank = newcomer->rank;
    before->command = newcomer->command;
    *ARENA_APPEND(arena, pairs->items, pairs->count) =
        (struct process_pair){before, newcomer, true};
    new.items[i] = NULL;
  }
}

static size_t count_left(struct side side) {
  size_t count = 0;
  for (size_t i = 0; i < side.count; i++)
    count += side.items[i] && !side.items[i]->main && is_sizeable(side.items[i]);
  return count;
}

struct process_pairs pairs_find(struct arena *arena, const struct report *old,
                                const struct report *new, int64_t pid) {
  struct process_pairs pairs = {0};
  struct side before = side_of(arena, old, pid >= 0), after = side_of(arena, new, pid >= 0);
  match(arena, &pairs, before, after, is_same_process);
  if (pairs.count) {
    match_newcomers(arena, &pairs, old, after);
  } else {
    match_mains(arena, &pairs, old, new);
    match(arena, &pairs, before, after, has_same_role);
    match(arena, &pairs, before, after, has_same_program);
  }
  pairs.only_old = count_left(before);
  pairs.only_new = count_left(after);
  return pairs;
}

void pairs_keep_pid(struct process_pairs *pairs, int64_t pid) {
  size_t kept = 0;
  for (size_t i = 0; i < pairs->count; i++)
    if (pairs->items[i].old->pid == pid || pairs->items[i].new->pid == pid)
      pairs->items[kept++] = pairs->items[i];
  if (!kept)
    cli_fail("neither run has a process with pid %lld that has a counterpart in the other",
             (long long)pid);
  *pairs = (struct process_pairs){pairs->items, kept};
}
