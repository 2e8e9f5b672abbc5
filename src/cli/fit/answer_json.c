#include "cli/fit/answer.h"
#include "features/roles/model.h"
#include "report/render/json_writer.h"

static void put_prediction(struct json_writer *json, const char *key, const struct answer *answer,
                           const struct prediction *prediction) {
  const struct point *point = prediction->point;
  enum phase phase = prediction->phase;
  put_open(json, key, '{');
  put_integer(json, "at", prediction->size);
  put_integer(json, "peak_bytes", prediction->peak_bytes);
  put_integer(json, "total_bytes", answer_total(answer, prediction));
  put_string(json, "phase", phase < PHASE_COUNT ? report_phase_names[phase] : NULL);
  put_string(json, "role",
             prediction->role < ROLE_COUNT ? report_role_names[prediction->role] : NULL);
  put_string(json, "op", answer_op_label(json->out->arena, point));
  put_real(json, "extrapolation", answer_reach(answer, prediction));
  put_close(json, '}');
}

static void put_largest(struct json_writer *json, const struct answer *answer) {
  const struct prediction *largest = &answer->largest;
  const struct outside *outside = &answer->estimate.outside;
  bool has_limit = answer->limit_bytes >= 0;
  put_measured(json, "limit_bytes", answer->limit_bytes);
  put_measured(json, "largest", has_limit ? largest->size : REPORT_UNMEASURED);
  put_measured(json, "up_to", has_limit ? answer->up_to : REPORT_UNMEASURED);
  put_bool(json, "confirmed", answer_check_of(answer, largest->size));
  if (largest->size) {
    put_prediction(json, "at_largest", answer, largest);
  } else {
    put_null(json, "at_largest");
  }
  int64_t bytes =
      largest->size ? answer_total(answer, largest) - largest->peak_bytes : outside->bytes;
  put_measured(json, "outside_bytes",
               outside->whole == WHOLE_SPACE ? REPORT_UNMEASURED : bytes + answer->margin_bytes);
  put_measured(json, "margin_bytes", largest->size ? answer->margin_bytes : REPORT_UNMEASURED);
}

static void put_runs(struct json_writer *json, const struct answer *answer) {
  static const char *const outcomes[OUTCOME_COUNT] = {"fits", "tight", "too_large", "no_room",
                                                      "failed"};
  put_open(json, "runs", '[');
  SAMPLES_EACH(answer->estimate.forecast.samples, sample) {
    put_open(json, NULL, '{');
    put_integer(json, "at", sample->size);
    put_integer(json, "peak_bytes", sample->space->peak_bytes);
    put_close(json, '}');
  }
  put_close(json, ']');
  put_open(json, "checks", '[');
  for (size_t i = 0; i < answer->confirmation.count; i++) {
    const struct check *check = &answer->confirmation.checks[i];
    put_open(json, NULL, '{');
    put_integer(json, "at", check->size);
    put_string(json, "outcome", outcomes[check->outcome]);
    put_measured(json, "peak_bytes", check->peak_bytes);
    put_measured(json, "total_bytes", check->total_bytes);
    put_close(json, '}');
  }
  put_close(json, ']');
}

static void put_cautions(struct json_writer *json, const struct answer *answer) {
  const struct caution *first = answer->cautions;
  put_open(json, "assumptions", '[');
  for (size_t i = 0; i < answer->caution_count; i++)
    if (first[i].is_assumption) put_string(json, NULL, first[i].text);
  put_close(json, ']');
  put_open(json, "warnings", '[');
  for (size_t i = 0; i < answer->caution_count; i++)
    if (first[i].id) put_string(json, NULL, first[i].text);
  put_close(json, ']');
  put_open(json, "warning_ids", '[');
  for (size_t i = 0; i < answer->caution_count; i++)
    if (first[i].id) put_string(json, NULL, first[i].id);
  put_close(json, ']');
}

void answer_write_json(struct buffer *out, const struct answer *answer) {
  struct json_writer json = {out};
  put_open(&json, NULL, '{');
  put_string(&json, "space", answer_largest_run(answer)->space->name);
  put_largest(&json, answer);
  put_integer(&json, "power", answer->estimate.forecast.power);
  put_open(&json, "predictions", '[');
  for (size_t i = 0; i < answer->prediction_count; i++)
    put_prediction(&json, NULL, answer, &answer->predictions[i]);
  put_close(&json, ']');
  put_runs(&json, answer);
  put_cautions(&json, answer);
  put_close(&json, '}');
  buffer_puts(out, "\n");
}
