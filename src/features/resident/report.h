/* What the files of this report share, and what other parts of the report take from it. */
#pragma once

#include "features/resident/format.h"
#include "features/resident/model.h"
#include "report/model/section.h"
#include "report/read/reader.h"
#include "report/render/page.h"

extern const struct field_table resident_process_table, resident_space_table, resident_op_table,
    holes_space_table;

/* The table of what the resident set was made of. It writes nothing if that was not measured. */
void resident_write_parts_near_peak(struct page *page, const struct report_process *process);

void owners_read(struct reader *reader, const struct capture_owner *owners,
                 struct report_resident *resident);

/* Call it once both breakdowns are read, if there are any. */
void owners_advise(struct arena *arena, struct report_process *process);

void owners_write_text(struct page *page, const struct report_resident *resident);

/* A file's own name or, for a blob of the Hugging Face cache, its model's. */
const char *owners_file_label(struct arena *arena, const char *path);

/* For a feature that gives its own advice on the holes of a pool inside another space. Each
 * advises, and ends with `remedy`, if its case applies. The first returns whether it did:
 * `more_bytes` is what the pool could still have added to its ranges. */
bool holes_advise_on_failure(struct arena *arena, struct report_process *process,
                             const struct report_space *space, int64_t more_bytes,
                             const char *remedy);
void holes_advise_on_fragmentation(struct arena *arena, struct report_process *process,
                                   const struct report_space *space, const char *remedy);

/* Whether most of the free memory lies in ranges that blocks keep reserved. */
static inline bool holes_are_pinned(const struct report_holes *holes) {
  return holes->stranded_count && holes->stranded_bytes >= holes->free_bytes / 2;
}
