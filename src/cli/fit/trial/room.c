#include "cli/fit/trial/room.h"

#include <unistd.h>

#include "base/sys.h"
#include "cli/common/proc.h"

/* A tenth is left, which is more than a program can fill between two looks. So is 4 GiB. */
static int64_t reserve_of(int64_t total_bytes) { return LESSER(total_bytes / 10, 4096 * MIB); }

void room_open(struct room *room) {
  *room = (struct room){.charge = {REPORT_UNMEASURED, REPORT_UNMEASURED}};
  cgroup_follow(&room->cgroup, getpid());
}

int64_t room_left(struct room *room) {
  char text[8192] = "";
  sys_read_file("/proc/meminfo", text, sizeof text);
  int64_t total = proc_number(text, "MemTotal:") * KIB;
  int64_t available = proc_number(text, "MemAvailable:") * KIB;
  if (total < 0 || available < 0) return REPORT_UNMEASURED;
  int64_t left = available - reserve_of(total);
  const struct cgroup *cgroup = &room->cgroup;
  int64_t limit = cgroup->limit_bytes;
  if (cgroup->high_bytes >= 0 && (limit < 0 || cgroup->high_bytes < limit))
    limit = cgroup->high_bytes;
  if (!cgroup->version || limit < 0) return left;
  cgroup_read_charge(&room->cgroup, &room->charge);
  int64_t held = report_held_by_cgroup(&room->charge);
  return held < 0 ? REPORT_UNMEASURED : LESSER(left, limit - reserve_of(limit) - held);
}
