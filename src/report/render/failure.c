/* Who held a space when an allocation last failed in it. */
#include "report/model/failure.h"

#include "base/number.h"
#include "report/model/section.h"
#include "report/render/page.h"

static void write_text(struct page *page, const struct report_process *process,
                       const struct report_space *space) {
  (void)process;
  const struct report_failure *failure = space->failure;
  if (!failure) return;
  struct arena *arena = page->out->arena;
  page_gap(page);
  page_line(page, "Out of memory at %s: %s asked for %s, with %s live.",
            number_time(failure->at_ns).text, report_op_label(arena, space->last_failure_op),
            number_bytes(space->last_failure_bytes).text, number_bytes(failure->live_bytes).text);
  SECTIONS_CALL(failure_text, page, space);
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Held at that moment", "live", "share");
  int64_t rest_bytes = failure->live_bytes;
  for (size_t i = 0; i < LESSER(failure->holder_count, page->top_rows); i++) {
    const struct report_holder *holder = &failure->holders[i];
    PAGE_ROW(&table, report_op_label(arena, holder->op), number_bytes(holder->bytes).text,
             number_percent(report_ratio(holder->bytes, failure->live_bytes)).text);
    rest_bytes -= holder->bytes;
  }
  if (rest_bytes > 0)
    PAGE_ROW(&table, "others", number_bytes(rest_bytes).text,
             number_percent(report_ratio(rest_bytes, failure->live_bytes)).text);
  page_write_table(&table);
}

static const struct field holder_fields[] = {
    FIELD_INLINE_POINTER(report_holder, op, report_op_name_table, .required = true),
    FIELD_AS("live_bytes", report_holder, bytes, "What it held then.", .required = true),
};
static const struct field_table holder_table =
    FIELD_TABLE(report_holder, NULL, NULL, holder_fields);

static const struct field failure_fields[] = {
    FIELD(report_failure, at_ns, "When the allocation failed.", .required = true),
    FIELD(report_failure, live_bytes, "What the space held then.", .required = true),
    FIELD_LIST("holders", report_failure, holders, holder_count, holder_table,
               "The largest, in order."),
};
static const struct field_table failure_table =
    FIELD_TABLE(report_failure, "failure", "Who held a space when an allocation last failed in it.",
                failure_fields);

static const struct field space_fields[] = {
    FIELD_OBJECT("at_failure", report_space, failure, failure_table,
                 "The request is in `last_failure`."),
};

static const char *finish_space(struct arena *arena, void *owner) {
  (void)arena;
  const struct report_space *space = owner;
  return !space->failure || space->last_failure_op
             ? NULL
             : "a space with a last_failure, since it has an at_failure";
}

static const struct field_table space_table =
    FIELD_TABLE(report_space, NULL, NULL, space_fields, .finish = finish_space);

const struct report_section failure_section = {.space_fields = &space_table,
                                               .space_text = write_text};
