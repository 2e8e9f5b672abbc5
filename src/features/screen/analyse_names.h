/* Names the owners of a measurement. */
#pragma once

#include "features/resident/model.h"
#include "features/screen/model.h"
#include "report/model/analysis.h"

enum { NAMER_SOURCES = 64 }; /* each takes a file's reading */

struct namer {
  const struct analysis *analysis;
  const struct report_resident *resident;
  struct named_row {
    int64_t id;
    const struct report_op *op;
    const struct report_space *space;
  } * rows; /* by id */
  size_t row_count;
  struct named_source {
    const struct report_place *place;
    const char *text;
  } * sources;
  size_t source_count;
};

struct namer namer_start(const struct analysis *analysis, const struct report_resident *resident);

/* Each is NULL for an owner whose row has counted nothing. */
const struct report_op *namer_op(const struct namer *namer, const struct report_owner *owner);
const struct report_space *namer_space(const struct namer *namer, const struct report_owner *owner);

/* A piece without figures. Only the first lines get their text, so go from the largest owner. */
struct screen_holder namer_name(struct namer *namer, const struct report_owner *owner);
