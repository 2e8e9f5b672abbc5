#include "features/fit/model.h"
#include "features/fit/section.h"
#include "report/read/reader.h"

static bool is_valid(const struct reader *reader, struct call_word word) {
  if (word.kind == WORD_CALL && word.value >= reader->op_count) return false;
  if (word.kind == WORD_CALL || word.kind == WORD_STEP) return word.part < PHASE_COUNT;
  return word.kind != WORD_ROLE || word.part < ROLE_COUNT;
}

void fit_read(struct reader *reader) {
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
