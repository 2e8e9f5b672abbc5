/* What a measure found in one space. Every figure is a change since the measure began, so a role or
 * a line that freed older blocks is below zero. */
#pragma once

#include "features/measure/format.h"
#include "report/model/analysis.h"
#include "report/model/place.h"

struct measured_role {
  enum role role;
  int64_t at_peak_bytes;
};

struct measured_line {
  const struct report_place *place; /* NULL for the bytes that have no line */
  const char *source;               /* or NULL */
  int64_t at_peak_bytes;
  bool estimated;
  bool is_leading; /* among the few that changed most, up or down */
};

/* Roles and lines each add up to the peak, and are in falling order. */
struct measured {
  const char *space;
  int64_t peak_bytes, kept_bytes;
  struct measured_role roles[ROLE_COUNT];
  struct measured_line *lines;
  size_t line_count;
};

/* Whether so many bytes are worth a place in the text. */
static inline bool measured_is_shown(const struct measured *measured, int64_t bytes) {
  return bytes && GREATER(bytes, -bytes) >= measured->peak_bytes / 100;
}
