/* What the parts that read a space's roles share. */
#pragma once

#include "features/roles/model.h"
#include "report/read/reader.h"
#include "report/render/page.h"

struct role_bytes {
  int64_t of[ROLE_COUNT];
};

struct roles_reading {
  struct reader *reader;
  struct report_space *space;
  struct role_bytes *ops; /* at the peak, in the order of the space's ops */
  /* The peak as the recorder knew it, which names its moment. With several threads the space's own
   * figure differs. */
  int64_t recorded_peak_bytes;
  /* These two are NULL where no framework was followed. */
  const struct capture_phases *now;
  const struct capture_role_space *record;
  /* The highest point of each phase, made whole: its roles add up to its level. */
  struct capture_role_point phases[PHASE_COUNT];
  bool graph_was_unused; /* the peak held a graph that no backward pass came for */
};

/* report_time.c. It needs the space's roles. */
void roles_read_time(struct roles_reading *reading);

/* report_advice.c. It needs all of the reading. */
void roles_advise(const struct roles_reading *reading);

/* report_text.c. What the space's peak was made of, and each phase's peak. Nothing, if it holds no
 * model. */
void roles_write_text(struct page *page, const struct report_process *process,
                      const struct report_space *space);

/* report_fields.c */
extern const struct field_table roles_space_table, roles_op_table;
