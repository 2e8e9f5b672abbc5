#include "process/self_report.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/screen/text.h"
#include "record/recorder.h"
#include "record/threads/guard.h"
#include "report/render/json.h"
#include "report/report.h"
#include "symbols/frames.h"

/* A process that has used up its address space needs its report most. These pages cost nothing
 * until the system has refused others. */
static _Alignas(16) char reserve[1 << 20];
static bool reserve_taken;

struct attempt {
  struct arena arena; /* first, for give_up */
  jmp_buf escape;
};

static void give_up(struct arena *arena) { longjmp(((struct attempt *)arena)->escape, 1); }

/* The report's arithmetic must not meet the program's floating-point traps, nor leave flags set.
 * fenv.h would need libm. Few aarch64 processors have such traps. */
static unsigned swap_float_state(unsigned state) {
#ifdef __x86_64__
  unsigned before = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(state);
  return before;
#else
  return state;
#endif
}
enum { FLOAT_STATE_NO_TRAPS = 0x1F80 };

static int try_once(struct attempt *attempt, struct report_choices choices,
                    int (*use)(struct arena *, struct report_process *, void *), void *context) {
  attempt->arena.exhausted = give_up;
  if (setjmp(attempt->escape)) return ENOMEM;
  size_t bytes;
  const void *capture = capture_copy(&attempt->arena, &bytes);
  struct report_process *process = ARENA_NEW(&attempt->arena, struct report_process, 1);
  if (report_read_with(&attempt->arena, capture, bytes, choices, process)) return EIO;
  if (process->state == STATE_RUNNING)
    process->duration_ns = sys_clock_ns(CLOCK_MONOTONIC) - capture_header->start_clock_ns;
  return use(&attempt->arena, process, context);
}

static int report_with(struct report_choices choices,
                       int (*use)(struct arena *, struct report_process *, void *), void *context) {
  struct guard guard;
  if (!recorder_is_ready() && guard_enter(&guard)) guard_leave(&guard); /* sets up a child */
  if (!recorder_is_ready()) return ENOMEM;
  int saved_errno = errno;
  unsigned float_state = swap_float_state(FLOAT_STATE_NO_TRAPS);
  struct attempt attempt = {0};
  int result = try_once(&attempt, choices, use, context);
  arena_free(&attempt.arena);
  /* Acquire pairs with the PUBLISH below. */
  if (result == ENOMEM && !__atomic_exchange_n(&reserve_taken, true, __ATOMIC_ACQUIRE)) {
    attempt.arena = (struct arena){.next = memset(reserve, 0, sizeof reserve), sizeof reserve};
    result = try_once(&attempt, choices, use, context);
    arena_free(&attempt.arena);
    PUBLISH(reserve_taken, false);
  }
  swap_float_state(float_state);
  errno = saved_errno;
  return result;
}

int self_report_with(int (*use)(struct arena *, struct report_process *, void *), void *context) {
  return report_with((struct report_choices){0}, use, context);
}

int self_report_named_with(int (*use)(struct arena *, struct report_process *, void *),
                           void *context) {
  return report_with((struct report_choices){.name_frames = frames_name}, use, context);
}

enum form { FIRST_SCREEN, WHOLE_TEXT, JSON };

static struct buffer render(struct arena *arena, struct report_process *process, enum form form) {
  struct buffer out = {.arena = arena};
  struct page page = {.out = &out, .top_rows = (size_t)recorder.options.top_rows};
  if (process->modules && (form == JSON || stacks_are_notable(process->spaces)))
    frames_name_all(arena, process);
  if (form == JSON) {
    report_write_json(&out, &(struct report){process, 1, .dry_run = process->dry_run});
  } else {
    screen_write_for_library(&page, process, form == WHOLE_TEXT);
  }
  return out;
}

/* On a terminal, the sections would push the first screen out of sight. */
int self_report_to_descriptor(struct arena *arena, struct report_process *process, int fd) {
  struct stat status;
  bool is_terminal = fstat(fd, &status) == 0 && S_ISCHR(status.st_mode);
  struct buffer out = render(arena, process, is_terminal ? FIRST_SCREEN : WHOLE_TEXT);
  return sys_write_all(fd, out.text, out.length);
}

/* /dev/stdout and the like are shared on purpose, and may be a file that the program writes. */
static bool is_stream(const char *path) {
  struct stat status;
  return strncmp(path, "/dev/std", strlen("/dev/std")) == 0 ||
         strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
         strncmp(path, "/proc/", strlen("/proc/")) == 0 ||
         (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool self_report_is_json(const char *path) {
  const char *extension = strrchr(path, '.');
  return extension && (!strcmp(extension, ".json") || !strcmp(extension, ".JSON"));
}

int self_report_to_file(struct arena *arena, struct report_process *process, const char *path) {
  struct buffer out = render(arena, process, self_report_is_json(path) ? JSON : WHOLE_TEXT);
  int fd = sys_open(path, O_WRONLY | O_CREAT | O_NONBLOCK | (is_stream(path) ? O_APPEND : O_TRUNC),
                    0666);
  if (fd < 0) return errno;
  int error = sys_write_all(fd, out.text, out.length);
  sys_close(fd);
  return error;
}

char *self_report_expand(struct arena *arena, const char *pattern, bool keep_apart) {
  const struct origin *origin = &recorder.origin;
  struct buffer path = {.arena = arena};
  bool has_pid = false, has_rank = false;
  buffer_puts(&path, "");
  for (const char *at = pattern; *at; at++) {
    switch (*at == '%' && at[1] && strchr("phr%", at[1]) ? *++at : 0) {
      case 'p':
        buffer_printf(&path, "%d", capture_header->pid);
        has_pid = true;
        break;
      case 'r':
        /* A launcher, which has no rank, must not take rank 0's path. */
        buffer_puts(&path, origin->rank < 0 ? "none" : arena_printf(arena, "%d", origin->rank));
        has_rank = true;
        break;
      case 'h':
        buffer_puts(&path, capture_header->host);
        break;
      default:
        buffer_add(&path, at, 1);
    }
  }
  if (!keep_apart || has_pid || is_stream(path.text)) return path.text;

  const char *name = basename(path.text), *dot = strrchr(name, '.');
  const char *extension = dot && dot > name ? dot : path.text + path.length;
  struct buffer apart = {.arena = arena};
  buffer_add(&apart, path.text, (size_t)(extension - path.text));
  if (origin->rank >= 0 && !has_rank) buffer_printf(&apart, ".rank%d", origin->rank);
  if (origin->leader_pid != capture_header->pid) buffer_printf(&apart, ".%d", capture_header->pid);
  buffer_puts(&apart, extension);
  return apart.text;
}
