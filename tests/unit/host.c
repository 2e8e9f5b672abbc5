#include "host.h"

#include "capture/writer.h"
#include "record/recorder.h"
#include "report/report.h"

char *host_environment[8];

void recorder_describe_host(struct recorder_host *host) {
  static char *const arguments[] = {"unit", NULL};
  *host = (struct recorder_host){arguments, host_environment, .watches_heap = true};
}

bool recorder_may_start(void) { return true; }

static void out_of_memory(struct arena *arena) {
  (void)arena;
  fail_msg("%s", "the arena ran out of memory");
}

struct arena host_arena(void) {
  return (struct arena){.exhausted = out_of_memory};
}

struct report_process *host_read(struct arena *arena) {
  size_t bytes;
  const void *capture = capture_copy(arena, &bytes);
  struct report_process *process = ARENA_NEW(arena, struct report_process, 1);
  assert_null(report_read(arena, capture, bytes, process));
  return process;
}
