/* Keeps the log of calls as it is, since only `memspy fit` needs it unpacked. */
#include "features/fit/format.h"
#include "features/fit/model.h"
#include "report/model/section.h"
#include "report/read/reader.h"

struct report_call_log {
  struct call_word *words;
  size_t word_count, op_count;
  struct report_path *paths; /* by op id */
};

static bool is_valid(const struct reader *reader, struct call_word word) {
  if (word.kind == WORD_CALL && word.value >= reader->op_count) return false;
  if (word.kind == WORD_CALL || word.kind == WORD_STEP) return word.part < PHASE_COUNT;
  return word.kind != WORD_ROLE || word.part < ROLE_COUNT;
}

static void read_log(struct reader *reader) {
  size_t chunk_count = 0;
  const struct capture_call_log *chunk;
  READER_EACH(reader, RECORD_CALL_LOG, chunk) chunk_count++;
  if (!chunk_count || !reader->op_count) return;
  struct report_call_log *log = ARENA_NEW(reader->arena, struct report_call_log, 1);
  log->words = ARENA_NEW(reader->arena, struct call_word, chunk_count * CALL_LOG_CHUNK_WORDS);
  log->paths = ARENA_NEW(reader->arena, struct report_path, reader->op_count);
  log->op_count = reader->op_count;
  reader->process->call_log = log;
  READER_EACH(reader, RECORD_CALL_LOG, chunk) {
    if (!reader_expect(reader, chunk->word_count <= CALL_LOG_CHUNK_WORDS)) return;
    for (const struct call_word *word = chunk->words; word < chunk->words + chunk->word_count;
         word++) {
      /* A running process may name an op that came after its header was read. */
      if (!is_valid(reader, *word)) return;
      if (word->kind == WORD_CALL) log->paths[word->value] = reader_path(reader, word->value);
      log->words[log->word_count++] = *word;
    }
  }
}

const struct report_section fit_section = {.read = read_log};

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
    calls.was_cut |= word->kind == WORD_FULL;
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
