#include <stdio.h>

#include "base/number.h"
#include "cli/fit/answer.h"
#include "cli/show/show.h"
#include "features/roles/model.h"
#include "report/render/json_writer.h"

static const struct sample *largest_run(const struct answer *answer) {
  return samples_largest(answer->forecast.samples);
}

/* How many times the largest run's size this is. */
static double reach_of(const struct answer *answer, const struct prediction *prediction) {
  return (double)prediction->size / (double)largest_run(answer)->size;
}

static int64_t total_of(const struct answer *answer, const struct prediction *prediction) {
  return prediction->peak_bytes + answer->outside.bytes;
}

static const char *op_of(const struct prediction *prediction) {
  return prediction->call && prediction->call->path.depth ? prediction->call->label : NULL;
}

static void write_binding(struct page *page, const struct prediction *prediction) {
  static const char *const phases[PHASE_COUNT] = {
      [PHASE_OTHER] = "between the passes",    [PHASE_STARTUP] = "in start-up",
      [PHASE_FORWARD] = "in the forward pass", [PHASE_BACKWARD] = "in the backward pass",
      [PHASE_OPTIMIZER] = "in the optimizer",  [PHASE_EVALUATION] = "in evaluation"};
  struct buffer text = {.arena = page->out->arena};
  enum phase phase = prediction->phase;
  if (phase < PHASE_COUNT) buffer_printf(&text, " %s,", phases[phase]);
  if (!prediction->call) buffer_puts(&text, " after the first steps,");
  if (op_of(prediction)) buffer_printf(&text, " at %s,", op_of(prediction));
  if (!text.length) buffer_puts(&text, " outside any tag,");
  text.text[text.length - 1] = '.';
  if (prediction->role < ROLE_COUNT)
    buffer_printf(&text, " The role that binds is %s.", report_role_label(prediction->role));
  page_line(page, "At %s the peak comes%s", number_count(prediction->size).text, text.text);
}

static void write_headline(struct page *page, const struct answer *answer) {
  const struct prediction *first = answer->predictions;
  const char *space = largest_run(answer)->space->name;
  if (answer->limit_bytes < 0) {
    page_heading(page, "At size %s the peak of %s would be about %s.",
                 number_count(first->size).text, space, number_bytes(first->peak_bytes).text);
  } else if (answer->largest.size) {
    page_heading(page, "The largest size that fits in %s is about %s.",
                 number_bytes(answer->limit_bytes).text, number_count(answer->largest.size).text);
  } else {
    struct prediction least = forecast_at(&answer->forecast, 1);
    page_heading(page, "No size fits in %s: even 1 needs about %s.",
                 number_bytes(answer->limit_bytes).text,
                 number_bytes(total_of(answer, &least)).text);
  }
}

static void add_row(struct page_table *table, const struct answer *answer,
                    const struct prediction *prediction) {
  enum phase phase = prediction->phase;
  bool has_limit = answer->limit_bytes >= 0;
  PAGE_ROW(
      table,
      arena_printf(table->page->out->arena, "%s foretold", number_count(prediction->size).text),
      number_bytes(prediction->peak_bytes).text, number_bytes(total_of(answer, prediction)).text,
      phase < PHASE_COUNT ? report_phase_names[phase] : "",
      prediction->role < ROLE_COUNT ? report_role_label(prediction->role) : "",
      !has_limit                                            ? ""
      : total_of(answer, prediction) <= answer->limit_bytes ? "yes"
                                                            : "no");
}

static void write_table(struct page *page, const struct answer *answer) {
  struct arena *arena = page->out->arena;
  const struct report_space *space = largest_run(answer)->space;
  bool has_model = report_holds_a_model(space), lists_largest = !answer->largest.size;
  struct page_table table = {page, .left_aligned = 1 << 3 | 1 << 4 | 1 << 5};
  PAGE_ROW(&table, "Size", arena_printf(arena, "%s peak", space->name), "in all",
           has_model ? "phase" : "", has_model ? "role" : "",
           answer->limit_bytes < 0 ? "" : "fits");
  SAMPLES_EACH(answer->forecast.samples, sample) {
    const struct report_moment *moment = has_model ? sample->space->peak_in : NULL;
    PAGE_ROW(&table, arena_printf(arena, "%s measured", number_count(sample->size).text),
             number_bytes(sample->space->peak_bytes).text,
             number_bytes(sample->space->peak_bytes + outside_of_run(sample).bytes).text,
             moment ? report_phase_names[moment->phase] : "", "", "");
  }
  for (size_t i = 0; i < answer->prediction_count; i++) {
    add_row(&table, answer, &answer->predictions[i]);
    lists_largest |= answer->predictions[i].size == answer->largest.size;
  }
  if (!lists_largest) add_row(&table, answer, &answer->largest);
  page_write_table(&table);
}

void answer_write_text(struct buffer *out, const struct answer *answer) {
  struct page page = show_page(out, stdout);
  const struct prediction *lead = answer->largest.size ? &answer->largest : answer->predictions;
  const struct forecast *forecast = &answer->forecast;
  write_headline(&page, answer);
  write_binding(&page, lead);
  write_table(&page, answer);
  page_gap(&page);
  if (answer->outside.what) {
    page_line(&page,
              "\"In all\" is the %s: it adds %s for %s, as in these runs. That can grow, so leave "
              "a margin.",
              answer->outside.whole, number_bytes(answer->outside.bytes).text,
              answer->outside.what);
  } else {
    page_line(&page, "Nothing outside %s is allowed for.", largest_run(answer)->space->name);
  }
  page_line(
      &page,
      "Each call of the first %u steps was fitted with %s. %s is %s times the largest size tried.",
      forecast->samples->step_count, curve_name(forecast->power), number_count(lead->size).text,
      number_fixed(reach_of(answer, lead), 1).text);
  if (answer->warning_count) page_heading(&page, "Warnings");
  for (size_t i = 0; i < answer->warning_count; i++)
    page_line(&page, "%s", answer->warnings[i].text);
}

static void put_prediction(struct json_writer *json, const char *key, const struct answer *answer,
                           const struct prediction *prediction) {
  enum phase phase = prediction->phase;
  put_open(json, key, '{');
  put_integer(json, "at", prediction->size);
  put_integer(json, "peak_bytes", prediction->peak_bytes);
  put_integer(json, "total_bytes", total_of(answer, prediction));
  put_string(json, "phase", phase < PHASE_COUNT ? report_phase_names[phase] : NULL);
  put_string(json, "role",
             prediction->role < ROLE_COUNT ? report_role_names[prediction->role] : NULL);
  put_string(json, "op", op_of(prediction));
  put_real(json, "extrapolation", reach_of(answer, prediction));
  put_close(json, '}');
}

void answer_write_json(struct buffer *out, const struct answer *answer) {
  struct json_writer json = {out};
  put_open(&json, NULL, '{');
  put_string(&json, "space", largest_run(answer)->space->name);
  put_measured(&json, "limit_bytes", answer->limit_bytes);
  put_measured(&json, "largest",
               answer->limit_bytes < 0 ? REPORT_UNMEASURED : answer->largest.size);
  if (answer->largest.size) {
    put_prediction(&json, "at_largest", answer, &answer->largest);
  } else {
    put_null(&json, "at_largest");
  }
  put_measured(&json, "outside_bytes",
               answer->outside.what ? answer->outside.bytes : REPORT_UNMEASURED);
  put_integer(&json, "power", answer->forecast.power);
  put_open(&json, "predictions", '[');
  for (size_t i = 0; i < answer->prediction_count; i++)
    put_prediction(&json, NULL, answer, &answer->predictions[i]);
  put_close(&json, ']');
  put_open(&json, "runs", '[');
  SAMPLES_EACH(answer->forecast.samples, sample) {
    put_open(&json, NULL, '{');
    put_integer(&json, "at", sample->size);
    put_integer(&json, "peak_bytes", sample->space->peak_bytes);
    put_close(&json, '}');
  }
  put_close(&json, ']');
  put_open(&json, "warnings", '[');
  for (size_t i = 0; i < answer->warning_count; i++)
    put_string(&json, NULL, answer->warnings[i].text);
  put_close(&json, ']');
  put_open(&json, "warning_ids", '[');
  for (size_t i = 0; i < answer->warning_count; i++)
    put_string(&json, NULL, answer->warnings[i].id);
  put_close(&json, ']');
  put_close(&json, '}');
  buffer_puts(out, "\n");
}
