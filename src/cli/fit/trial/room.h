/* How much more of the host's memory a trial may take. A reserve is always left, on the machine and
 * in this process's cgroup, so that the kernel need not kill anything. */
#pragma once

#include "cli/watch/cgroup.h"

struct room {
  struct cgroup cgroup;
  struct report_charge charge;
};

void room_open(struct room *room);

/* Negative once the reserve is in use. It is REPORT_UNMEASURED if the machine does not tell. */
int64_t room_left(struct room *room);

static inline bool room_is_used_up(struct room *room) {
  return room_left(room) < REPORT_UNMEASURED;
}
