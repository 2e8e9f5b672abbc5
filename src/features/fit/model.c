#include "features/fit/model.h"

enum { ANY_THREAD = -1 };

/* The thread that ends the steps, if it makes calls too. */
static int leading_thread(const struct report_call_log *log) {
  bool has_called[UINT8_MAX + 1] = {0};
  for (const struct call_word *word = log->words; word < log->words + log->word_count; word++) {
    if (word->kind == WORD_CALL) has_called[word->which] = true;
    if (word->kind == WORD_STEP) return has_called[word->which] ? word->which : ANY_THREAD;
  }
  return ANY_THREAD;
}

static bool is_backward(struct report_path path) {
  for (size_t at = 0; at < path.depth; at++)
    if (report_kind_at(path, at) == TAG_AUTOGRAD) return true;
  return false;
}

/* Gives `call` the figures `now`, unless it has had higher ones. */
static void raise_call(struct report_call *call, const struct report_call *now) {
  if (now->level_bytes < call->level_bytes) return;
  call->level_bytes = now->level_bytes;
  for (size_t role = 0; role < ROLE_COUNT; role++) call->role_bytes[role] = now->role_bytes[role];
}

/* Another thread's calls, such as a loader's, come at another moment in each run. So they are
 * merged into the leading thread's, except for the backward pass, which that thread waits for. */
struct report_calls report_calls_of(struct arena *arena, const struct report_process *process,
                                    const struct report_space *space) {
  const struct report_call_log *log = process->call_log;
  struct report_calls calls = {0};
  if (!log) return calls;
  const char **labels = ARENA_NEW(arena, const char *, log->op_count);
  int leader = leading_thread(log);
  size_t count = 0;
  struct report_call now = {0}, open = {.label = "", .phase = PHASE_STARTUP};
  for (const struct call_word *word = log->words; word < log->words + log->word_count; word++) {
    bool is_of_space = word->which == space - process->spaces;
    if (word->kind == WORD_LEVEL && is_of_space) now.level_bytes = word->value;
    if (word->kind == WORD_ROLE && is_of_space) now.role_bytes[word->part] = word->value;
    if (word->kind != WORD_CALL && word->kind != WORD_STEP) continue;
    raise_call(&open, &now);
    size_t op = word->kind == WORD_CALL ? word->value : 0;
    if (op && leader != ANY_THREAD && word->which != leader && !is_backward(log->paths[op]))
      continue;
    *ARENA_APPEND(arena, calls.items, count) = open;
    if (word->kind == WORD_STEP) {
      calls.count = count;
      calls.step_count++;
    }
    if (!labels[op]) labels[op] = op ? report_path_label(arena, log->paths[op]) : "";
    open = (struct report_call){log->paths[op], labels[op], calls.step_count, word->part};
  }
  return calls;
}
