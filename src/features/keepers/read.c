#include "features/keepers/model.h"
#include "report/model/section.h"
#include "report/read/reader.h"

static int by_site(const void *a, const void *b) {
  return COMPARE(((const struct report_answer *)a)->site, ((const struct report_answer *)b)->site);
}

static void read_keepers(struct reader *reader) {
  struct arena *arena = reader->arena;
  struct report_keepers *keepers = ARENA_NEW(arena, struct report_keepers, 1);
  size_t count = 0;
  const struct capture_keeper *record;
  READER_EACH(reader, RECORD_KEEPER, record) {
    *ARENA_APPEND(arena, keepers->answers, count) =
        (struct report_answer){record->site, record->kind < KEEPER_KINDS ? record->kind : 0,
                               reader_chain_text(reader, record, record->chain)};
  }
  struct report_answer *answers = keepers->answers;
  arena_sort(arena, answers, count, sizeof *answers, by_site);
  for (size_t i = 0; i < count; i++)
    if (i + 1 == count || answers[i].site != answers[i + 1].site)
      answers[keepers->answer_count++] = answers[i];

  const struct capture_garbage *garbage;
  READER_EACH(reader, RECORD_GARBAGE, garbage) {
    if (reader_expect(reader, garbage->count.space < reader->process->space_count))
      *ARENA_APPEND(arena, keepers->garbage, keepers->garbage_count) = (struct report_garbage){
          garbage->count, reader_chain_text(reader, garbage, garbage->cycle)};
  }
  reader->process->keepers = keepers;
}

const struct report_section keepers_section = {.read = read_keepers};
