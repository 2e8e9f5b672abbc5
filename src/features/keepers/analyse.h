/* What the report on leaks asks about keepers. */
#pragma once

#include "features/keepers/format.h"
#include "report/model/analysis.h"

/* A site that grew or, with a `site` of 0, a whole row. */
struct keeper_ballot {
  uint64_t site;
  uint32_t row;
  int64_t weight;
};

/* Who keeps more than half of the weight. Sets `chain` to as much as the ballots' chains have in
 * common, if the kind has one. */
enum keeper_kind keepers_elect(const struct analysis *analysis, const struct keeper_ballot *ballots,
                               size_t count, const char **chain);

/* A sentence on what keeps a leak, or NULL if that is not known. */
const char *keepers_explain(struct arena *arena, enum keeper_kind kind, const char *chain);
