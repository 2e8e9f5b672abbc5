/* What the sections on resident memory and on holes share: the ops that strand free memory, and
 * the moment of a measurement. */
#pragma once

#include "features/resident/format.h"
#include "features/resident/model.h"
#include "report/model/section.h"
#include "report/read/reader.h"
#include "report/render/page.h"

/* Gives at most CAPTURE_PINNERS entries, and sets `*count`. */
struct report_stranded *stranded_read(struct reader *reader, const struct capture_pinner *pinners,
                                      size_t *count);
const char *stranded_label(struct arena *arena, const struct report_stranded *stranded);
/* Leaves out the ops that strand less than a twentieth of `total_bytes`, but for the first. */
void stranded_text(struct page *page, const char *title, const struct report_stranded *list,
                   size_t count, int64_t total_bytes);

struct report_moment moment_read(struct reader *reader, int64_t clock_ns, uint32_t occasion);
/* The time from the measurement to the end, or to now; unmeasured if the end was not seen. */
int64_t moment_age_ns(const struct report_process *process, struct report_moment moment);
/* "at the end", "now" or "at 1.2 s (3.0 s ago)". */
const char *moment_text(struct arena *arena, const struct report_process *process,
                        struct report_moment moment);
