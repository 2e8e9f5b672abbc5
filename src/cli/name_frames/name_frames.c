/* It analyses the capture as the library is about to, and keeps every answer that this took. */
#include "cli/name_frames/name_frames.h"

#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sys.h"
#include "cli/common/cli.h"
#include "cli/common/proc.h"
#include "cli/symbols/binary.h"
#include "features/stacks/analyse_names.h"
#include "features/stacks/model_handover.h"
#include "report/report.h"

enum { PATIENCE_S = 60 }; /* the program cannot end meanwhile */

/* It takes the place of the module's binary. */
struct asked_module {
  struct binary *binary;
  uint64_t index;
  void *answered; /* a tree of the addresses of frames */
};

static struct buffer answers;

static struct binary *open_module(struct arena *arena, const struct report_modules *modules,
                                  const struct report_module *module, const char **problem) {
  struct asked_module *asked = ARENA_NEW(arena, struct asked_module, 1);
  *asked = (struct asked_module){binary_open(module, problem), (uint64_t)(module - modules->items)};
  return asked->binary ? (struct binary *)asked : NULL;
}

static void add_text(const char *text) {
  buffer_add(&answers, text ? text : "", text ? strlen(text) + 1 : 1);
}

static int by_address(const void *a, const void *b) { return COMPARE((uintptr_t)a, (uintptr_t)b); }

static const struct report_frame *find_frames(struct binary *binary, uint64_t offset,
                                              size_t *count) {
  struct asked_module *asked = (struct asked_module *)binary;
  const struct report_frame *frames = binary_frames(asked->binary, offset, count);
  if (tfind(frames, &asked->answered, by_address)) return frames;
  (void)tsearch(frames, &asked->answered, by_address);
  for (const struct report_frame *at = frames; at < frames + *count; at++) {
    struct handover_frame frame = {asked->index,  offset,      at->line,
                                   at->signature, at->inlined, at->has_source};
    buffer_add(&answers, (const char *)&frame, sizeof frame);
    add_text(at->function);
    add_text(at->file);
  }
  return frames;
}

static const struct frame_source source = {open_module, find_frames};

static void name_stack(struct arena *arena, struct report_process *process,
                       struct report_stack *stack) {
  stacks_name(arena, process, stack, &source);
}

/* The library starts this with all signals blocked, in the program's working folder. The program
 * still has all its memory, and debug information may take more than is left. */
static void settle_in(void) {
  sigset_t none;
  sigemptyset(&none);
  (void)signal(SIGALRM, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  proc_volunteer_for_the_kill();
  alarm(PATIENCE_S);
}

int name_frames_run(struct arena *arena, bool names_all) {
  settle_in();
  answers.arena = arena;
  size_t bytes = (size_t)lseek(STDIN_FILENO, 0, SEEK_END);
  const void *capture = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
  struct report_process process = {0};
  if (capture == MAP_FAILED ||
      report_read_with(arena, capture, bytes, (struct report_choices){.name_frames = name_stack},
                       &process))
    cli_fail(HANDOVER_COMMAND " is for libmemspy.so; see memspy --help");
  if (process.modules && (names_all || stacks_are_notable(process.spaces)))
    stacks_name_all(arena, &process, &source);
  buffer_add(&answers, (const char *)&HANDOVER_END, sizeof(struct handover_end));
  return sys_write_all(STDIN_FILENO, answers.text, answers.length) ? EXIT_TROUBLE : EXIT_SUCCESS;
}
