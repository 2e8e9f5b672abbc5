/* The roles of one space over time. The lock of its log guards all of it.
 *
 * What the peak was made of is a query on the log (read.c). The timeline and the marks cannot be:
 * the timeline covers the whole run, where the log has a few steps, and a mark is read in the
 * process, at a moment whose blocks the log does not keep. So these two are sums, and a label that
 * comes late moves its block in those that it lived through. */
#pragma once

#include "features/log/record.h"
#include "features/roles/format.h"

/* Valid when zeroed. */
struct role_mark {
  uint64_t moment;
  int64_t bytes[ROLE_COUNT];
  struct role_mark *next;
};

struct role_space {
  struct capture_role_space *record;
  const struct capture_phases *phases;
  uint32_t steps;
  struct life_age phase_began[PHASE_COUNT]; /* its latest start */
  struct role_mark *marks;
  bool has_unlabelled_mark;
};

/* Call the first before the phase or the step changes. The second notes the space's level too. */
void role_space_see_peak(struct life_log *log);
void role_space_look(struct life_log *log);

/* Returns false if the block is not in the log. */
bool role_space_label(struct life_log *log, uint64_t address, enum role role);
/* For a labelled block that is not. Unless it is new, it is taken to be as old as the phase that
 * makes its role. */
void role_space_adopt(struct life_log *log, struct table_entry block, enum role role, bool is_new);

void role_space_reset(struct life_log *log);
