/* Hooks for the ways in which an image ends, and for dlclose. They may run in a signal handler or
 * after vfork. */
#include <alloca.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/writer.h"
#include "common/next.h"
#include "features/job/record.h"
#include "process/children.h"
#include "process/exit_report.h"
#include "record/recorder.h"
#include "record/threads/callers.h"

#define EACH_FUNCTION(X) \
  X(exit) X(_exit) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat) X(dlclose)

NEXT_FUNCTIONS(EACH_FUNCTION)

/* process/exit_report.c sees the main thread's exit. This hook is for the other threads. */
HOOK void exit(int status) {
  exit_report_begin();
  NEXT(exit)(status);
  __builtin_unreachable();
}

HOOK void _exit(int status) {
  /* No report follows, so only a capture file would keep the figures. */
  if (recorder_is_ours() && capture_is_file()) exit_report_end_work();
  job_note_exit(status);
  recorder_mark(CAPTURE_EXITED);
  NEXT(_exit)(status);
  __builtin_unreachable();
}

HOOK void _Exit(int status) { _exit(status); }

/* Returns whether the new program counts as unwatched. */
static bool begin_exec(const char *path, char *const *environment) {
  bool counted = children_count_unwatched(path, environment);
  recorder_mark(CAPTURE_REPLACED);
  return counted;
}

static int survived(bool counted, int result) {
  if (counted) children_uncount();
  recorder_mark(CAPTURE_RUNNING);
  return result;
}

#define REPLACING(path, environment, name, ...)   \
  ({                                              \
    bool counted = begin_exec(path, environment); \
    survived(counted, NEXT(name)(__VA_ARGS__));   \
  })

HOOK int execve(const char *path, char *const argv[], char *const envp[]) {
  return REPLACING(path, envp, execve, path, argv, envp);
}

HOOK int execv(const char *path, char *const argv[]) {
  return REPLACING(path, environ, execv, path, argv);
}

HOOK int execvp(const char *file, char *const argv[]) {
  return REPLACING(file, environ, execvp, file, argv);
}

HOOK int execvpe(const char *file, char *const argv[], char *const envp[]) {
  return REPLACING(file, envp, execvpe, file, argv, envp);
}

HOOK int fexecve(int fd, char *const argv[], char *const envp[]) {
  return REPLACING(NULL, envp, fexecve, fd, argv, envp);
}

HOOK int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags) {
  return REPLACING(path, envp, execveat, fd, path, argv, envp, flags);
}

enum list_form { LIST_PATH, LIST_SEARCH, LIST_ENVIRONMENT };

static int exec_list(enum list_form form, const char *path, const char *first, va_list list) {
  size_t count = 0;
  va_list counting;
  va_copy(counting, list);
  for (const char *at = first; at; at = va_arg(counting, const char *)) count++;
  va_end(counting);
  char **argv = alloca((count + 1) * sizeof *argv);
  argv[0] = (char *)first;
  for (size_t i = 1; i <= count; i++) argv[i] = va_arg(list, char *);
  if (form == LIST_SEARCH) return REPLACING(path, environ, execvp, path, argv);
  char **envp = form == LIST_PATH ? environ : va_arg(list, char **);
  return REPLACING(path, envp, execve, path, argv, envp);
}

#define DEFINE_LIST_FORM(name, form)                        \
  HOOK int name(const char *path, const char *first, ...) { \
    va_list list;                                           \
    va_start(list, first);                                  \
    int result = exec_list(form, path, first, list);        \
    va_end(list);                                           \
    return result;                                          \
  }

DEFINE_LIST_FORM(execl, LIST_PATH)
DEFINE_LIST_FORM(execlp, LIST_SEARCH)
DEFINE_LIST_FORM(execle, LIST_ENVIRONMENT)

HOOK int dlclose(void *handle) {
  callers_begin_unload();
  int result = NEXT(dlclose)(handle);
  callers_end_unload();
  return result;
}
