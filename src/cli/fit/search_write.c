#include "base/number.h"
#include "cli/fit/search.h"
#include "cli/show/show.h"
#include "report/render/json.h"

static void write_answer(struct page *page, const struct search *search) {
  struct buffer text = {.arena = page->out->arena};
  if (search->largest) {
    buffer_printf(&text, "%s is the largest size %s.", number_count(search->largest->size).text,
                  search->too_large || search->spoilt ? "that surely fits" : "tried, and it fits");
  } else {
    buffer_puts(&text, "No size surely fits.");
  }
  if (search->too_large)
    buffer_printf(&text, " %s is the first that surely does not.",
                  number_count(search->too_large->size).text);
  page_heading(page, "memspy: %s", text.text);
  if (!search->spoilt) return;
  const struct report_dry_run *run = search->spoilt->run;
  page_line(page, "The dry run of size %s cannot tell:", number_count(search->spoilt->size).text);
  for (size_t i = 0; i < run->doubt_count; i++) page_line(page, "%s", run->doubts[i].text);
}

void search_write_text(struct buffer *out, const struct search *search) {
  static const char *const verdicts[DRY_RUN_VERDICTS] = {"cannot tell", "fits", "does not fit"};
  struct page page = show_page(out, stdout);
  write_answer(&page, search);
  const struct report_dry_run *first = search->attempts->run;
  page_line(&page, "%s", dry_run_caveat(out->arena, first));
  struct page_table table = {.page = &page};
  PAGE_ROW(&table, "Size", "in use", "needs", "give or take",
           arena_printf(out->arena, "of %s", number_bytes(first->capacity_bytes).text));
  for (const struct attempt *at = search->attempts; at < search->attempts + search->count; at++) {
    bool has_figures = at->run->needed_bytes >= 0;
    PAGE_ROW(&table, number_count(at->size).text, number_bytes(at->in_use_bytes).text,
             has_figures ? number_bytes(at->run->needed_bytes).text : "-",
             has_figures ? number_bytes(at->run->doubt_bytes).text : "-",
             verdicts[at->run->verdict]);
  }
  page_write_table(&table);
  page_gap(&page);
  page_line(&page,
            "\"Needs\" adds the allocator's cache and the allowances. Each run saw only its first "
            "steps.");
}

void search_write_json(struct buffer *out, const struct search *search) {
  struct json_writer json = {out};
  put_open(&json, NULL, '{');
  put_string(&json, "gpu", search->attempts->run->gpu);
  put_integer(&json, "limit_bytes", search->attempts->run->capacity_bytes);
  put_integer(&json, "largest", search->largest ? search->largest->size : 0);
  put_measured(&json, "first_too_large",
               search->too_large ? search->too_large->size : REPORT_UNMEASURED);
  put_open(&json, "runs", '[');
  for (const struct attempt *at = search->attempts; at < search->attempts + search->count; at++) {
    put_open(&json, NULL, '{');
    put_integer(&json, "at", at->size);
    put_integer(&json, "peak_bytes", at->in_use_bytes);
    report_json_object(&json, "dry_run", &dry_run_table, at->run);
    put_close(&json, '}');
  }
  put_close(&json, ']');
  put_close(&json, '}');
  buffer_puts(out, "\n");
}
