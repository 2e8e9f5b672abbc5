#include <stdio.h>

#include "base/number.h"
#include "cli/fit/answer.h"
#include "cli/show/show.h"
#include "features/roles/model.h"

static const char *allocator_of(const struct answer *answer) {
  const struct report_space *space = answer_largest_run(answer)->space;
  return space->source == SOURCE_MALLOC ? "malloc" : "the allocator";
}

static void write_unconfirmed(struct page *page, const struct answer *answer) {
  const struct confirmation *confirmation = &answer->confirmation;
  struct buffer text = {.arena = page->out->arena};
  buffer_printf(&text, "Size %s is safe in %s.", number_count(answer->largest.size).text,
                number_bytes(answer->limit_bytes).text);
  if (answer->up_to > answer->largest.size &&
      (!confirmation->next || confirmation->next->outcome == OUTCOME_NO_ROOM))
    buffer_printf(&text, " It may go up to %s, if %s keeps no freed memory.",
                  number_count(answer->up_to).text, allocator_of(answer));
  page_heading(page, "%s", text.text);
  if (confirmation->obstacle && !confirmation->count)
    page_line(page, "It was not run to confirm that, since %s.", confirmation->obstacle);
  if (confirmation->next && confirmation->next->outcome == OUTCOME_NO_ROOM)
    page_line(page, "Its run was stopped, since this machine ran short of memory.");
}

static void write_headline(struct page *page, const struct answer *answer) {
  const struct prediction *first = answer->predictions;
  const struct check *check = answer_check_of(answer, answer->largest.size);
  struct number limit = number_bytes(answer->limit_bytes);
  if (answer->limit_bytes < 0) {
    page_heading(page, "At size %s the peak of %s would be about %s.",
                 number_count(first->size).text, answer_largest_run(answer)->space->name,
                 number_bytes(first->peak_bytes).text);
  } else if (check) {
    page_heading(page, "Size %s fits in %s: it was run, and needed %s.",
                 number_count(check->size).text, limit.text, number_bytes(check->total_bytes).text);
  } else if (answer->largest.size) {
    write_unconfirmed(page, answer);
  } else {
    struct prediction least = forecast_at(&answer->estimate.forecast, 1);
    page_heading(page, "No size %s in %s: even 1 needs about %s.",
                 answer->up_to ? "is safe" : "fits", limit.text,
                 number_bytes(answer_total(answer, &least)).text);
  }
}

/* Why the runs that confirmed the answer went no higher. */
static void write_edge(struct page *page, const struct answer *answer) {
  const struct confirmation *confirmation = &answer->confirmation;
  const struct check *next = confirmation->next;
  struct number up_to = number_count(answer->up_to);
  bool may_go_on = confirmation->largest && answer->up_to > answer->largest.size;
  if (!confirmation->count) return;
  if (next && next->outcome == OUTCOME_FAILED) {
    page_line(page, "Size %s %s, though memory was not seen to run out.",
              number_count(next->size).text, next->fault);
  } else if (next && next->outcome != OUTCOME_NO_ROOM) {
    page_line(page, "Size %s %s.", number_count(next->size).text,
              next->outcome == OUTCOME_TIGHT ? "came too close to the limit" : "did not fit");
  } else if (may_go_on && (next || confirmation->obstacle)) {
    page_line(page, "It may go up to %s, but %s.", up_to.text,
              confirmation->obstacle ? confirmation->obstacle : "this machine ran short of memory");
  } else if (may_go_on) {
    page_line(page, "With no margin it may go up to about %s.", up_to.text);
  }
}

static void write_moment(struct page *page, const struct answer *answer,
                         const struct prediction *prediction) {
  static const char *const phases[PHASE_COUNT] = {
      [PHASE_OTHER] = "between the passes",    [PHASE_STARTUP] = "in start-up",
      [PHASE_FORWARD] = "in the forward pass", [PHASE_BACKWARD] = "in the backward pass",
      [PHASE_OPTIMIZER] = "in the optimizer",  [PHASE_EVALUATION] = "in evaluation"};
  struct arena *arena = page->out->arena;
  struct buffer text = {.arena = arena};
  const char *where = answer_op_label(arena, prediction->point);
  if (!where && prediction->point)
    where = sample_place(arena, answer_largest_run(answer), prediction->point->life);
  bool has_passes = sample_phase_peak(answer_largest_run(answer), PHASE_FORWARD);
  if (prediction->phase < PHASE_COUNT && has_passes)
    buffer_printf(&text, " %s,", phases[prediction->phase]);
  if (where) buffer_printf(&text, " at %s,", where);
  if (!text.length) return;
  text.text[text.length - 1] = '.';
  if (prediction->role < ROLE_COUNT)
    buffer_printf(&text, " What counts most there: %s.", report_role_label(prediction->role));
  page_line(page, "At %s the peak comes%s", number_count(prediction->size).text, text.text);
}

struct entry {
  int64_t size, peak_bytes, total_bytes;
  const char *source, *fits;
};

static int by_size(const void *a, const void *b) {
  return COMPARE(((const struct entry *)a)->size, ((const struct entry *)b)->size);
}

static const char *verdict_on(const struct answer *answer, int64_t size) {
  if (answer->limit_bytes < 0) return "";
  return size <= answer->largest.size ? "yes" : size <= answer->up_to ? "maybe" : "no";
}

static void add_predicted(struct arena *arena, const struct answer *answer,
                          const struct prediction *prediction, struct entry **rows, size_t *count) {
  for (size_t i = 0; i < *count; i++)
    if ((*rows)[i].size == prediction->size) return;
  *ARENA_APPEND(arena, *rows, *count) =
      (struct entry){prediction->size, prediction->peak_bytes, answer_total(answer, prediction),
                     "predicted", verdict_on(answer, prediction->size)};
}

static struct entry *find_rows(struct arena *arena, const struct answer *answer, size_t *count) {
  static const char *const outcomes[OUTCOME_COUNT] = {"yes", "barely", "no", "no room here",
                                                      "it failed"};
  const struct samples *samples = answer->estimate.forecast.samples;
  struct entry *rows = NULL;
  SAMPLES_EACH(samples, sample) {
    int64_t peak = sample->space->peak_bytes,
            total = peak + outside_of_sample(samples, sample).bytes;
    const char *fits = total > answer->limit_bytes           ? "no"
                       : sample->size > answer->largest.size ? "barely"
                                                             : "yes";
    *ARENA_APPEND(arena, rows, *count) =
        (struct entry){sample->size, peak, total, "run", answer->limit_bytes < 0 ? "" : fits};
  }
  for (size_t i = 0; i < answer->confirmation.count; i++) {
    const struct check *check = &answer->confirmation.checks[i];
    *ARENA_APPEND(arena, rows, *count) = (struct entry){
        check->size, check->peak_bytes, check->total_bytes, "run", outcomes[check->outcome]};
  }
  for (size_t i = 0; i < answer->prediction_count; i++)
    add_predicted(arena, answer, &answer->predictions[i], &rows, count);
  if (answer->largest.size) add_predicted(arena, answer, &answer->largest, &rows, count);
  arena_sort(arena, rows, *count, sizeof *rows, by_size);
  return rows;
}

static void write_table(struct page *page, const struct answer *answer) {
  static const char *const wholes[] = {[WHOLE_SPACE] = "",
                                       [WHOLE_RSS] = "RSS",
                                       [WHOLE_JOB] = "whole job",
                                       [WHOLE_DEVICE] = "whole device"};
  struct arena *arena = page->out->arena;
  const struct report_space *space = answer_largest_run(answer)->space;
  enum whole whole = answer->estimate.outside.whole;
  struct page_table table = {page, .left_aligned = 1 << 3};
  PAGE_ROW(&table, "Size", arena_printf(arena, "%s peak", space->name), wholes[whole],
           answer->limit_bytes < 0 ? "" : "fits");
  size_t count = 0;
  const struct entry *rows = find_rows(arena, answer, &count);
  bool has_untouched = false;
  for (const struct entry *row = rows; row < rows + count; row++) {
    bool is_known = row->peak_bytes >= 0;
    has_untouched |= is_known && row->total_bytes == row->peak_bytes;
    PAGE_ROW(&table, arena_printf(arena, "%s %s", number_count(row->size).text, row->source),
             is_known ? number_bytes(row->peak_bytes).text : "-",
             whole == WHOLE_SPACE ? ""
             : is_known           ? number_bytes(row->total_bytes).text
                                  : "-",
             row->fits);
  }
  page_write_table(&table);
  page_gap(page);
  if (whole == WHOLE_SPACE) page_line(page, "Nothing outside %s is allowed for.", space->name);
  if (has_untouched && (whole == WHOLE_RSS || whole == WHOLE_JOB))
    page_line(page, "Blocks that were allocated and not yet touched are counted as resident.");
}

static void write_method(struct page *page, const struct answer *answer) {
  struct prediction far = answer_farthest(answer);
  bool is_confirmed = answer_check_of(answer, answer->largest.size);
  if (answer->margin_bytes > 0)
    page_line(page, "Size %s leaves a margin of %s, %s.", number_count(answer->largest.size).text,
              number_bytes(answer->margin_bytes).text,
              is_confirmed ? "since runs differ"
                           : "for freed memory that is kept and for the prediction's error");
  if (answer_reach(answer, &far) > 1)
    page_line(page, "The peaks follow %s. %s is %s times the largest size tried%s.",
              curve_name(answer->estimate.forecast.power), number_count(far.size).text,
              number_fixed(answer_reach(answer, &far), 1).text, is_confirmed ? " at first" : "");
}

void answer_write_text(struct buffer *out, const struct answer *answer) {
  struct page page = show_page(out, stdout);
  const struct caution *cautions = answer->cautions;
  write_headline(&page, answer);
  write_edge(&page, answer);
  for (size_t i = 0; i < answer->caution_count; i++)
    if (cautions[i].is_assumption) page_line(&page, "%s", cautions[i].text);
  write_moment(&page, answer, answer->largest.size ? &answer->largest : answer->predictions);
  write_table(&page, answer);
  write_method(&page, answer);
  for (size_t i = 0, written = 0; i < answer->caution_count; i++) {
    if (cautions[i].is_assumption) continue;
    if (!written++) page_heading(&page, "Warnings");
    page_line(&page, "%s", cautions[i].text);
  }
}
