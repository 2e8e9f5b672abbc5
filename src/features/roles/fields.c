#include "features/roles/model.h"
#include "features/roles/section.h"

static const struct field role_fields[] = {
    FIELD_WORD(report_role, role, report_role_names, "What the memory is for.", .required = true),
    FIELD(report_role, at_peak_bytes, "What it held when the space peaked.", .required = true,
          .label = "at peak"),
    FIELD(report_role, mapped_bytes, "The most that it held in mapped files, outside the space.",
          .zero_if_missing = true, .label = "mapped"),
    FIELD(report_role, untouched_bytes,
          "The part of `at_peak_bytes` that was found not to be resident.",
          .zero_if_missing = true),
};
static const struct field_table role_table =
    FIELD_TABLE(report_role, "role", "A part of a space's peak.", role_fields);

static const struct field phase_fields[] = {
    FIELD_WORD(report_phase, phase, report_phase_names, "Which one.", .required = true),
    FIELD(report_phase, peak_bytes, "The space's highest level in it, over all steps.",
          .required = true, .label = "peak"),
};
static const struct field_table phase_table =
    FIELD_TABLE(report_phase, "phase", "A part of a model's work.", phase_fields);

static const struct field moment_fields[] = {
    FIELD_WORD(report_moment, phase, report_phase_names, "Its phase.", .required = true),
    FIELD(report_moment, step, "Its step, from 1. Null in start-up."),
};
static const struct field_table moment_table =
    FIELD_TABLE(report_moment, NULL, NULL, moment_fields);

static const struct field series_fields[] = {
    FIELD_WORD(report_role_series, role, report_role_names, "Whose bytes they are.",
               .required = true),
    FIELD_COUNTS("bytes", report_role_series, bytes, point_count,
                 "One for each point. Null before an engine stated anything."),
};
static const struct field_table series_table =
    FIELD_TABLE(report_role_series, NULL, NULL, series_fields);

static const char *check_timeline(struct arena *arena, void *owner) {
  (void)arena;
  const struct report_role_timeline *timeline = owner;
  for (size_t i = 0; i < timeline->series_count; i++)
    if (timeline->series[i].point_count != timeline->point_count)
      return "a timeline with a phase for each point";
  return NULL;
}

static const struct field timeline_fields[] = {
    FIELD(report_role_timeline, interval_ns, "What one point covers.", .required = true),
    FIELD_WORDS("phases", report_role_timeline, phases, point_count, report_phase_names,
                "The phase of each point."),
    FIELD_COUNTS("steps", report_role_timeline, steps, step_count,
                 "The step of each point, from 1, or 0 before the first.", .nullable = true),
    FIELD_LIST("series", report_role_timeline, series, series_count, series_table,
               "They add up to the space's level. Small blocks without a label are in `other`, "
               "and `imports` is an estimate."),
};
static const struct field_table timeline_table =
    FIELD_TABLE(report_role_timeline, "role timeline",
                "A space's roles at its highest moment in each interval since the process started.",
                timeline_fields, .finish = check_timeline);

static const struct field space_fields[] = {
    FIELD_LIST("roles", report_space, roles, role_count, role_table,
               "Largest first. They add up to the `at_peak_bytes` of the ops. Null where none "
               "could be told.",
               .nullable = true),
    FIELD_LIST("phases", report_space, phases, phase_count, phase_table,
               "Those that occurred, highest first. Null unless an engine states them.",
               .nullable = true),
    FIELD_OBJECT("peak_in", report_space, peak_in, moment_table, "When the peak came."),
    FIELD_OBJECT("role_timeline", report_space, role_timeline, timeline_table,
                 "Null where no model was seen."),
};
const struct field_table roles_space_table = FIELD_TABLE(report_space, NULL, NULL, space_fields);

static const struct field layer_fields[] = {
    FIELD(report_forward_layer, layer, "Its name.", .required = true),
    FIELD(report_forward_layer, at_peak_bytes, "Its part of the op's bytes.", .required = true),
};
static const struct field_table layer_table =
    FIELD_TABLE(report_forward_layer, NULL, NULL, layer_fields);

static const char *check_layers(struct arena *arena, void *owner) {
  (void)arena;
  const struct report_op *op = owner;
  int64_t sum = 0;
  for (size_t i = 0; i < op->forward_layer_count; i++)
    sum = saturated_sum(sum, op->forward_layers[i].at_peak_bytes);
  return sum && sum > op->at_peak_bytes ? "an op that holds all that its layers hold" : NULL;
}

static const struct field op_fields[] = {
    FIELD(report_op, role, "The role that holds most of it at the peak."),
    FIELD_LIST("forward_layers", report_op, forward_layers, forward_layer_count, layer_table,
               "For an op of the backward pass: the layers of the forward pass for which it held "
               "tensors at the peak, largest first.",
               .nullable = true),
};
const struct field_table roles_op_table =
    FIELD_TABLE(report_op, NULL, NULL, op_fields, .finish = check_layers);
