#include "features/job/model.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

#include "base/buffer.h"
#include "base/sys.h"

const char *job_ending_label(struct arena *arena, const struct report_ending *ending) {
  if (!ending) return NULL;
  if (ending->oom_killed) return "out of memory";
  if (ending->shut_down) return "shut down";
  if (ending->dismissed) return "ended by memspy";
  if (ending->oom_likely) return "likely out of memory";
  if (ending->exit_code >= 0) return arena_printf(arena, "exit %lld", (long long)ending->exit_code);
  const char *name = ending->signal < NSIG ? sigabbrev_np((int)ending->signal) : NULL;
  if (name) return arena_printf(arena, "SIG%s", name);
  return ending->signal > 0 ? arena_printf(arena, "signal %lld", (long long)ending->signal) : NULL;
}

int64_t job_age_ns(int64_t unix_ns) {
  return not_below_zero(sys_clock_ns(CLOCK_REALTIME) - unix_ns);
}

struct report_job *job_of(const struct report *report) {
  struct report_job *job = report->process_count ? report->processes->ties->job : NULL;
  for (size_t i = 1; i < report->process_count; i++)
    if (report->processes[i].ties->job != job) return NULL;
  return job;
}

bool job_same_command(const char *a, const char *b) {
  for (;; a++, b++) {
    while (isdigit((unsigned char)*a)) a++;
    while (isdigit((unsigned char)*b)) b++;
    if (*a != *b || !*a) return *a == *b;
  }
}

bool job_same_kind(const struct job_row *a, const struct job_row *b) {
  /* A tool gets other arguments each time. */
  bool same_tool = a->is_tool && b->is_tool &&
                   strncmp(a->command, b->command, strcspn(a->command, " ") + 1) == 0;
  return a->main == b->main && a->forked == b->forked && !a->process == !b->process &&
         (same_tool || job_same_command(a->command, b->command));
}
