/* Launch scripts often begin by killing what is left of the last run, by name. That would end the
 * user's real training. */
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/common/proc.h"
#include "cli/dry_run/confine/account.h"
#include "cli/dry_run/confine/rules.h"

/* The job shares a group with the command, which passes signals on. */
static bool may_signal(const struct call *call, pid_t target) {
  if (target == -1) return false;
  if (target == 0 || target == getppid() || target == -getpgid(call->tid)) return true;
  pid_t pid = target < 0 ? -target : target;
  struct proc_stat stat;
  if (!proc_read_stat(pid, &stat) || stat.ended) return true;
  return call_proc_number(&(struct call){.tid = pid}, "status", "TracerPid:") == getpid();
}

static void send_signal(struct call *call, const struct rule *rule) {
  pid_t target = (pid_t)call->asked.args[0];
  if (rule->number == SYS_pidfd_send_signal) {
    char file[32];
    (void)snprintf(file, sizeof file, "fdinfo/%d", target);
    target = (pid_t)call_proc_number(call, file, "Pid:");
    if (target < 0) return call_answer(call, ESRCH);
  }
  if (may_signal(call, target)) return;
  account_refuse("a signal to process %d, which is not part of the job", target);
  call_answer(call, EPERM);
}

/* Signal 0 only asks whether a process lives. */
#define UNLESS_ZERO .only_if = ARG(1), .bits = UINT32_MAX

const struct rule signal_rules[] = {
    {SYS_kill, send_signal, UNLESS_ZERO},
    {SYS_rt_sigqueueinfo, send_signal, UNLESS_ZERO},
    {SYS_pidfd_send_signal, send_signal, UNLESS_ZERO},
    {0},
};
