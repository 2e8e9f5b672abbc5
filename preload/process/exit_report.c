#include "process/exit_report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sys.h"
#include "base/utf8.h"
#include "capture/writer.h"
#include "features/job/record.h"
#include "features/stacks/record.h"
#include "loader/own_stack.h"
#include "process/self_report.h"
#include "record/ledger/notes.h"
#include "record/ledger/space.h"
#include "record/recorder.h"
#include "record/threads/guard.h"
#include "record/threads/tags.h"
#include "symbols/helper.h"

extern int __cxa_thread_atexit_impl(void (*callback)(void *), void *argument, void *module);

enum { SPARE_DESCRIPTOR_FLOOR = 200 };

static struct stat first_stderr;
static bool had_stderr;
static int spare_stderr = -1;
static bool exiting;

bool exit_report_has_begun(void) { return LOAD(exiting); }

void exit_report_end_work(void) {
  static struct own_stack stack;
  own_stack_call(&stack, recorder_end_work);
}

static bool is_wanted(void) {
  const struct options *options = &recorder.options;
  return !options->report_off || (options->report_as_fallback && capture_header->file_error);
}

/* A script may start thousands of small children, which mostly write no report. */
static bool is_worth_lines(void) {
  enum { MIN_CHILD_BYTES = 8 << 20 };
  bool is_worth = capture_header->pid == recorder.origin.leader_pid;
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    is_worth |= LOAD(space->record->peak_bytes) >= MIN_CHILD_BYTES;
  return is_worth;
}

static void fetch_lines(void) {
  if (recorder_is_ours() && is_wanted() && stacks_exist() && is_worth_lines())
    helper_ask(self_report_is_json(recorder.options.report));
}

/* Reading debug information can take seconds. Other threads must not get that time to run on in a
 * program whose destructors have run, so with threads it is done before the exit handlers. */
static void fetch_lines_early(void) {
  int saved_errno = errno;
  if (recorder_is_ours() && is_wanted() && sys_status_number("\nThreads:") > 1) fetch_lines();
  errno = saved_errno;
}

void exit_report_begin(void) {
  static struct own_stack stack;
  exit_report_end_work();
  own_stack_call(&stack, fetch_lines_early);
}

/* The program may have closed a descriptor and opened one of its own files in its place. */
static bool is_first_stderr(int fd) {
  struct stat now;
  return had_stderr && fstat(fd, &now) == 0 && now.st_dev == first_stderr.st_dev &&
         now.st_ino == first_stderr.st_ino;
}

/* -1 if it is gone. */
static int find_stderr(void) {
  if (is_first_stderr(STDERR_FILENO)) return STDERR_FILENO;
  return is_first_stderr(spare_stderr) ? spare_stderr : -1;
}

/* Runs as the main thread calls exit or returns from main. That is before the program's exit
 * handlers, which free its data and often close stderr. */
static void before_exit_handlers(void *unused) {
  (void)unused;
  exit_report_begin();
  int saved_errno = errno;
  STORE(exiting, true);
  /* Whether the fallback is needed is not known yet: the capture may still fail to grow. */
  bool may_report = !recorder.options.report_off || recorder.options.report_as_fallback;
  if (may_report && !sys_is_restricted() && is_first_stderr(STDERR_FILENO))
    spare_stderr = (int)syscall(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, SPARE_DESCRIPTOR_FLOOR);
  errno = saved_errno;
}

static void say_plainly(const char *line) { sys_write_all(find_stderr(), line, strlen(line)); }

static void say(struct arena *arena, const char *sentence) {
  say_plainly(arena_printf(arena, "memspy: %s\n", utf8_printable(arena, sentence)));
}

/* Gives ENOENT for a process that writes no report. The first one of each rank always does. */
static int check_notable(struct arena *arena, struct report_process *process, void *unused) {
  (void)arena, (void)unused;
  return process->pid != recorder.origin.leader_pid && report_is_minor(process) ? ENOENT : 0;
}

static int deliver(struct arena *arena, struct report_process *process, void *unused) {
  if (check_notable(arena, process, unused)) return 0;
  if (*recorder.options.report) {
    const char *path = self_report_expand(arena, recorder.options.report, true);
    if (*path != '/' && *recorder.origin.folder)
      path = arena_printf(arena, "%s/%s", recorder.origin.folder, path);
    int error = self_report_to_file(arena, process, path);
    if (!error) return 0;
    say(arena, arena_printf(arena, "cannot write %s: %s. The report follows.", path,
                            sys_error_text(error)));
  }
  return self_report_to_descriptor(arena, process, find_stderr());
}

void exit_report_give_up(void) {
  int saved_errno = errno;
  if (is_wanted() && recorder.origin.leader_pid == getpid())
    say_plainly("memspy: a seccomp filter rules out the exit report; use memspy run.\n");
  errno = saved_errno;
}

static void finish(void) {
  GUARDED(guard) {
    tags_end_thread(guard.thread);
    recorder_measure(true);
  }
  if (!recorder_is_ours()) return;
  recorder_mark(CAPTURE_EXITED);
  fetch_lines();
  if (!is_wanted() || sys_is_restricted()) return;
  /* Most small children write no report, and it takes no names to tell which. */
  if (!is_worth_lines() && self_report_with(check_notable, NULL) == ENOENT) return;
  if (self_report_named_with(deliver, NULL) == ENOMEM)
    say_plainly("memspy: no memory is left for the report; use MEMSPY_CAPTURE.\n");
}

static void finish_on_own_stack(void) {
  STORE(exiting, true);
  static struct own_stack stack;
  own_stack_call(&stack, finish);
}

void exit_report_before_signal(int signal) {
  exit_report_end_work();
  job_note_own_signal(signal);
  finish_on_own_stack();
}

/* An on_exit handler that a constructor registers runs after every library's destructors. */
static void at_exit(int status, void *unused) {
  (void)unused;
  job_note_exit(status);
  finish_on_own_stack();
}

static void at_quick_exit_only(void) {
  exit_report_end_work();
  recorder_mark(CAPTURE_EXITED);
}

static int say_warnings(struct arena *arena, struct report_process *process, void *unused) {
  (void)unused;
  for (size_t i = 0; i < process->warning_count; i++) say(arena, process->warnings[i]);
  return 0;
}

void exit_report_arrange(void) {
  had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
  (void)on_exit(at_exit, NULL);
  (void)at_quick_exit(at_quick_exit_only);
  const struct options *options = &recorder.options;
  if (gettid() == getpid()) __cxa_thread_atexit_impl(before_exit_handlers, NULL, &spare_stderr);

  bool read_later =
      options->report_off ? capture_is_file() || options->report_as_fallback : !*options->report;
  if (!read_later && recorder.origin.assignment && (notes_exist() || capture_header->file_error))
    self_report_with(say_warnings, NULL);
}
