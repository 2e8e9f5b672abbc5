#include "cli/dry_run/confine/tracer.h"

#include <errno.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/sys.h"
#include "cli/dry_run/confine/account.h"
#include "cli/dry_run/confine/rules.h"
#include "cli/dry_run/confine/space.h"

enum { SPACE_CHECK_NS = 100000000, AFTER_CALL = SIGTRAP | 0x80 };

static void *threads; /* of tsearch: a call for each thread that has not been collected */

static int compare(const void *a, const void *b) {
  return COMPARE(((const struct call *)a)->tid, ((const struct call *)b)->tid);
}

static struct call *find_thread(pid_t tid) {
  struct call **found = tfind(&(struct call){.tid = tid}, &threads, compare);
  if (found) return *found;
  struct call *call = calloc(1, sizeof *call);
  if (!call) abort();
  call->tid = tid;
  if (!tsearch(call, &threads, compare)) abort();
  return call;
}

static void forget_thread(pid_t tid) {
  struct call *call = find_thread(tid);
  tdelete(call, &threads, compare);
  free(call);
}

static void kill_thread(const void *node, VISIT visit, int depth) {
  (void)depth;
  if (visit == postorder || visit == leaf) kill((*(struct call *const *)node)->tid, SIGKILL);
}

bool tracer_attach(pid_t job) {
  find_thread(job);
  return ptrace(PTRACE_SEIZE, job, NULL,
                (long)(PTRACE_O_EXITKILL | PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD |
                       PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
                       PTRACE_O_TRACEVFORK)) == 0;
}

static void take_room(struct call *call) {
  call->repeats = call->result > 0;
  if (call->repeats) call->room = call->result;
}

static unsigned long event_message(pid_t tid) {
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
  return message;
}

/* Returns whether the thread has to stop after the call too. */
static bool begin(struct call *call) {
  if (event_message(call->tid) == RULES_FOREIGN) {
    account_stop("the job was stopped, since it ran 32-bit code, which cannot be confined");
    kill(call->tid, SIGKILL);
    return false;
  }
  if (!call_begin(call)) return false;
  const struct rule *rule = rules_find(call->asked.number);
  if (!rule) {
    call_answer(call, ENOSYS); /* a filter of the job's own has asked for a tracer */
  } else if (call->room) {
    rule->handle(call, rule);
  } else {
    call->made = (struct request){
        SYS_mmap, {0, CALL_ROOM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0}};
    call->after = take_room;
  }
  return call_submit(call);
}

static void resume(pid_t tid, int status) {
  struct call *call = find_thread(tid);
  int event = status >> 16, number = WSTOPSIG(status), request = PTRACE_CONT;
  long delivered = 0;
  if (event == PTRACE_EVENT_SECCOMP) {
    if (begin(call)) request = PTRACE_SYSCALL;
  } else if (event == PTRACE_EVENT_EXEC) {
    pid_t former = (pid_t)event_message(tid);
    call->room = 0;
    if (former != tid) forget_thread(former);
  } else if (event == PTRACE_EVENT_STOP) {
    if (number != SIGTRAP) request = PTRACE_LISTEN; /* job control has stopped it */
  } else if (number == AFTER_CALL) {
    if (!call_end(call)) request = PTRACE_SYSCALL;
  } else if (!event) {
    delivered = number;
  }
  ptrace(request, tid, NULL, delivered);
}

/* A job can fill a disk through a mapping, with no call that stops. */
static pid_t wait_and_watch_space(int *status) {
  static int64_t checked_ns;
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC);
  if (now_ns - checked_ns >= SPACE_CHECK_NS) {
    checked_ns = now_ns;
    space_check();
  }
  pid_t tid = waitpid(-1, status, __WALL | WNOHANG);
  if (tid == 0) sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = SPACE_CHECK_NS});
  return tid;
}

void tracer_follow(pid_t job) {
  bool has_ended = false, is_killing = false;
  for (int status;;) {
    pid_t tid = wait_and_watch_space(&status);
    if (tid < 0) return;
    if (tid > 0 && !WIFSTOPPED(status)) {
      forget_thread(tid);
      has_ended |= tid == job;
    } else if (tid > 0 && is_killing) {
      kill(tid, SIGKILL);
    } else if (tid > 0) {
      resume(tid, status);
    }
    if (!is_killing && (has_ended || account_is_stopped())) {
      is_killing = true;
      twalk(threads, kill_thread);
    }
  }
}
