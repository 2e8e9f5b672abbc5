/* A child that execs always ends with SIGCHLD, and any wait finds it. So the command is the child
 * of a go-between, which never execs and has no exit signal. The go-between shares our memory, as
 * after vfork, and has descriptors and signal actions of its own. */
#include "symbols/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/options.h"
#include "base/sys.h"
#include "capture/writer.h"
#include "features/stacks/model_handover.h"
#include "guest/proc/smaps.h"
#include "loader/environment.h"
#include "src/cli/bindir.h"

/* clone, under the name that no sanitizer intercepts. */
extern int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

enum { STACK_BYTES = 128 << 10 };

struct answer {
  uint64_t module, offset;
  struct report_frame *frames;
  size_t count;
};

/* They stay until the process ends. A forked child has the same modules, but asks anew. */
static struct answer *answers; /* by module and offset */
static size_t answer_count;
static pid_t asking_pid, answered_pid;

struct errand {
  struct arena arena;
  bool names_all;
  const char *library;
  const char *arguments[4], *environment[3];
};

static void give_up(struct arena *arena) {
  (void)arena;
  syscall(SYS_exit_group, 1);
}

static void keep_if_ours(const struct smaps_area *area, const char *path, void *context) {
  struct errand *errand = context;
  if (area->start <= (uintptr_t)give_up && (uintptr_t)give_up < area->end && *path == '/')
    errand->library = arena_printf(&errand->arena, "%s", path);
}

/* The library may lie in a folder such as /tmp, so the command must have the library's owner. */
static const char *find_command(struct errand *errand) {
  static const char *const places[] = {".", MEMSPY_BINDIR_FROM_LIBDIR};
  struct arena *arena = &errand->arena;
  struct stat library, command;
  smaps_read(SMAPS_WITHOUT_COUNTS, ARENA_NEW(arena, struct smaps_buffers, 1), keep_if_ours, errand);
  if (!errand->library || stat(errand->library, &library) != 0) return NULL;
  int folder_length = (int)(basename(errand->library) - errand->library);
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    char *path = arena_printf(arena, "%.*s%s/memspy", folder_length, errand->library, places[i]);
    if (stat(path, &command) == 0 && S_ISREG(command.st_mode) && command.st_uid == library.st_uid)
      return path;
  }
  return NULL;
}

/* A file without a name, as standard input, which is closed. */
static bool open_exchange(void) {
  static const char *const folders[] = {"/dev/shm", "/tmp", "."};
  long fd = sys_may_be_filtered() ? -1 : syscall(SYS_memfd_create, "memspy", 0);
  for (size_t i = 0; i < COUNT_OF(folders) && fd < 0; i++)
    fd = syscall(SYS_openat, AT_FDCWD, folders[i], O_RDWR | O_TMPFILE | O_EXCL, 0600);
  return fd == STDIN_FILENO;
}

static int become_command(void *context) {
  const struct errand *errand = context;
  syscall(SYS_execve, errand->arguments[0], errand->arguments, errand->environment);
  return 1;
}

static void run_command(struct errand *errand) {
  struct arena *arena = &errand->arena;
  errand->arguments[1] = HANDOVER_COMMAND;
  errand->arguments[2] = errand->names_all ? "all" : NULL;
  /* /etc/ld.so.preload may bring the library into the command too. */
  errand->environment[0] = "MEMSPY_REPORT=off";
  const char *libraries = options_find(environment_now(), "LD_LIBRARY_PATH");
  if (libraries) errand->environment[1] = arena_printf(arena, "LD_LIBRARY_PATH=%s", libraries);
  /* With SIGCHLD ignored, the command's time and memory are not added to the program's. */
  const uintptr_t ignore[4] = {(uintptr_t)SIG_IGN}; /* the kernel's struct sigaction */
  syscall(SYS_rt_sigaction, SIGCHLD, ignore, NULL, sizeof(uint64_t));
  char *stack = arena_alloc(arena, STACK_BYTES, 1);
  int pid = __clone(become_command, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, errand);
  if (pid > 0) syscall(SYS_wait4, pid, NULL, 0, NULL);
}

static int by_place(const void *a, const void *b) {
  const struct answer *first = a, *second = b;
  int order = COMPARE(first->module, second->module);
  return order ? order : COMPARE(first->offset, second->offset);
}

/* The handover_end has a NUL, so no text runs past it. */
static const char *take_text(const char **at, const char *end) {
  const char *text = *at;
  if (text >= end) return NULL;
  *at += strlen(text) + 1;
  return *text ? text : NULL;
}

static void keep_answers(struct arena *arena, const char *at, const char *end) {
  struct answer *all = NULL;
  size_t count = 0;
  struct handover_frame frame = {0};
  while (at < end && (size_t)(end - at) > sizeof frame) {
    if (!frame.inlined) (void)ARENA_APPEND(arena, all, count);
    memcpy(&frame, at, sizeof frame);
    at += sizeof frame;
    struct answer *answer = &all[count - 1];
    answer->module = frame.module;
    answer->offset = frame.offset;
    const char *function = take_text(&at, end), *file = take_text(&at, end);
    *ARENA_APPEND(arena, answer->frames, answer->count) =
        (struct report_frame){.offset = frame.offset,
                              .function = function,
                              .file = file,
                              .line = frame.line,
                              .inlined = frame.inlined,
                              .has_source = frame.has_source,
                              .signature = frame.signature};
  }
  arena_sort(arena, all, count, sizeof *all, by_place);
  answers = all;
  answer_count = count;
  PUBLISH(answered_pid, asking_pid);
}

static void read_answers(struct arena *arena, size_t start) {
  struct stat file;
  if (fstat(STDIN_FILENO, &file) != 0 || (size_t)file.st_size < start + sizeof HANDOVER_END) return;
  size_t bytes = (size_t)file.st_size - start;
  char *text = arena_alloc(arena, bytes, 1), *end = text + bytes - sizeof HANDOVER_END;
  if (syscall(SYS_pread64, STDIN_FILENO, text, bytes, start) == (long)bytes &&
      memcmp(end, &HANDOVER_END, sizeof HANDOVER_END) == 0)
    keep_answers(arena, text, end);
}

static int go_between(void *context) {
  struct errand *errand = context;
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) sys_close(fd);
  if (!(errand->arguments[0] = find_command(errand)) || !open_exchange()) return 1;
  size_t bytes;
  const void *capture = capture_copy(&errand->arena, &bytes);
  if (sys_write_all(STDIN_FILENO, capture, bytes)) return 1;
  run_command(errand);
  read_answers(&errand->arena, bytes);
  return 0;
}

static void send(bool names_all) {
  char *stack = sys_map(STACK_BYTES);
  if (!stack) return;
  struct errand errand = {{.exhausted = give_up}, names_all};
  /* None of the program's handlers may run in the children, not even for a fault. */
  uint64_t all = UINT64_MAX, mask = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
  int pid = __clone(go_between, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, &errand);
  if (pid > 0) syscall(SYS_wait4, pid, NULL, __WCLONE, NULL);
  sys_restore_signals(mask);
  sys_unmap(stack, STACK_BYTES);
  if (!helper_has_answered()) arena_free(&errand.arena);
}

void helper_ask(bool names_all) {
  int saved_errno = errno;
  pid_t pid = capture_header->pid;
  if (__atomic_exchange_n(&asking_pid, pid, __ATOMIC_RELAXED) != pid && !getauxval(AT_SECURE) &&
      sys_may_start_child())
    send(names_all);
  errno = saved_errno;
}

bool helper_has_answered(void) { return ACQUIRE(answered_pid) == capture_header->pid; }

const struct report_frame *helper_frames(uint64_t module, uint64_t offset, size_t *count) {
  if (!helper_has_answered() || !answers) return NULL;
  const struct answer *answer =
      bsearch(&(struct answer){module, offset}, answers, answer_count, sizeof *answers, by_place);
  if (answer) *count = answer->count;
  return answer ? answer->frames : NULL;
}

bool helper_knows_module(uint64_t module) {
  for (size_t i = 0; helper_has_answered() && i < answer_count; i++)
    if (answers[i].module == module) return true;
  return false;
}
