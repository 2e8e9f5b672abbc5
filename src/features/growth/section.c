#include "report/model/section.h"

#include "features/growth/model.h"

static const struct field growth_fields[] = {
    FIELD(report_growth, space, "The name of its space, or `rss` if none holds it.",
          .required = true),
    FIELD_PATH(report_growth, path),
    FIELD_LIBRARY(report_growth),
    FIELD(report_growth, bytes_per_step, "Its rate, if the unit is the step.", .label = "per step"),
    FIELD(report_growth, bytes_per_second, "Its rate, if the unit is the second.",
          .label = "per second"),
    FIELD(report_growth, grown_bytes, "What it gained, up to the last sample.", .label = "so far"),
};
static const struct field_table growth_table = FIELD_TABLE(
    report_growth, "growth",
    "An op whose live bytes keep rising, or the path that many such ops have in common.",
    growth_fields);

static const char *const keeper_names[KEEPER_KINDS] = {NULL,      "variable", "unnamed",
                                                       "garbage", "native",   "unreached"};

static const struct field route_fields[] = {
    FIELD(leak_route, route, "Its method and pattern, such as `GET /items/{id}`.",
          .required = true),
    FIELD(leak_route, grown_bytes, "Its part of the leak."),
    FIELD(leak_route, bytes_per_request, "What each of its own requests adds."),
};
static const struct field_table route_table =
    FIELD_TABLE(leak_route, "route", "A server's route that leaks.", route_fields);

static const struct field leak_fields[] = {
    FIELD(report_leak, space, "The space that holds most of it, or `rss` if none does.",
          .required = true),
    FIELD(report_leak, file, "Where most of it was made; null if that is not known."),
    FIELD(report_leak, line, "The line in `file`."),
    FIELD(report_leak, function, "The function of that line."),
    FIELD_PATH(report_leak, path),
    FIELD_LIBRARY(report_leak),
    FIELD_AS("spread", report_leak, is_spread,
             "True if its ops have no path in common, and `path` is that of the largest."),
    FIELD(report_leak, kind,
          "`graph` if many layers keep their results; or the cache that it is: `kv_cache`, "
          "`evaluation_outputs`, `onednn_cache` or `recompilation`. Otherwise null."),
    FIELD(report_leak, after_last_step, "True if it grew after the last step had ended."),
    FIELD(report_leak, grown_bytes,
          "What it gained before any teardown, in all of the host's spaces.", .label = "so far"),
    FIELD(report_leak, bytes_per_step,
          "Its rate for each step or, after the last, for each call of the model. Null without "
          "either.",
          .label = "per step"),
    FIELD(report_leak, bytes_per_second, "Its rate by the wall clock.", .label = "per second"),
    FIELD(report_leak, kept_by, "A chain of references to it, such as `main(): history[*]`.",
          .label = "kept by"),
    FIELD_WORD(report_leak, keeper, keeper_names,
               "[What keeps it](../guides/leaks.md#who-keeps-it); null if that is "
               "not known. The first two come with `kept_by`."),
    FIELD_LIST("routes", report_leak, routes, route_count, route_table, "Largest first."),
};
static const struct field_table leak_table =
    FIELD_TABLE(report_leak, "leak", "One cause of steady growth.", leak_fields);

static bool is_op(const void *owner) { return ((const struct report_series *)owner)->is_op; }

static const struct field series_fields[] = {
    FIELD(report_series, space, "The name of its space, or `rss` for the resident set.",
          .required = true),
    FIELD_INLINE(report_series, path, report_path_table, .is_present = is_op),
    FIELD_LIBRARY(report_series),
    FIELD_COUNTS("bytes", report_series, bytes, point_count,
                 "The highest level in each interval; null where nothing was measured."),
};

static const char *finish_series(struct arena *arena, void *owner) {
  (void)arena;
  struct report_series *series = owner;
  series->is_op = series->path.names;
  return NULL;
}

static const struct field_table series_table =
    FIELD_TABLE(report_series, "series",
                "The level of one op over time or, if `path` is null, of a whole space.",
                series_fields, .finish = finish_series);

static const struct field timeline_fields[] = {
    FIELD(report_timeline, interval_ns,
          "Point `i` covers `i` to `i + 1` intervals after the start.", .required = true),
    FIELD_LIST("series", report_timeline, series, series_count, series_table,
               "All have the same number of points."),
};

static const char *finish_timeline(struct arena *arena, void *owner) {
  (void)arena;
  struct report_timeline *timeline = owner;
  if (!timeline->interval_ns) return "given an interval_ns above 0";
  if (timeline->series_count) timeline->point_count = timeline->series->point_count;
  for (size_t i = 0; i < timeline->series_count; i++)
    if (!timeline->point_count || timeline->series[i].point_count != timeline->point_count)
      return "made of series with the same number of points, and at least one";
  return NULL;
}

static const struct field_table timeline_table =
    FIELD_TABLE(report_timeline, "timeline", "Levels over the whole run.", timeline_fields,
                .finish = finish_timeline);

static bool has_series(const void *owner) {
  const struct report_timeline *timeline = ((const struct report_process *)owner)->timeline;
  return timeline && timeline->series_count;
}

static const struct field process_fields[] = {
    FIELD_OBJECT("timeline", report_process, timeline, timeline_table,
                 "Null if nothing was sampled.", .is_present = has_series),
    FIELD(report_process, growth_unit,
          "`step` or `second`. Null if the run was too short to judge."),
    FIELD_LIST("growth", report_process, growth, growth_count, growth_table, "Fastest first."),
    FIELD_LIST("leaks", report_process, leaks, leak_count, leak_table,
               "Largest first. Null where none were looked for.", .nullable = true),
    FIELD(report_process, growth_doubt,
          "A sentence, if something rose at the end but not for long enough to judge."),
};

static const char *imply_unit(struct arena *arena, void *owner) {
  (void)arena;
  struct report_process *process = owner;
  if (!process->growth_unit && process->growth_count)
    process->growth_unit = process->growth->bytes_per_step >= 0 ? "step" : "second";
  return NULL;
}

static const struct field_table process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields, .finish = imply_unit);

const struct report_section growth_section = {
    .read = growth_read, .analyse = growth_analyse, .process_fields = &process_table};
