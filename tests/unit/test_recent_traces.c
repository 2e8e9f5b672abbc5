#include <alloca.h>

#include "guest/proc/recent_traces.h"
#include "guest/proc/unwind.h"
#include "host.h"

enum { KINDS = 4, WALKS = 100000 };

/* A path is a number whose digits choose the calls, outermost first. */
static uint64_t path;
static size_t padding, found;

static bool add(const struct unwound_frame *frame, void *trail) {
  recent_traces_add_frame(trail, frame->address, frame->stack_pointer);
  return true;
}

__attribute__((noinline)) static void walk(void) {
  uintptr_t start = (uintptr_t)__builtin_frame_address(0);
  struct trace trace = {.count = 1, .frames = {path}};
  if (recent_traces_find(start, &trace)) {
    assert_int_equal(trace.frames[0], path);
    found++;
    return;
  }
  struct trail *trail = recent_traces_begin(start);
  unwind_each(add, trail);
  recent_traces_end(trail, &trace);
}

static void call(uint64_t rest);

/* No frame is cleared, so the return addresses of earlier paths stay in them. */
#define CALLER(name, room, mark)                              \
  __attribute__((noinline)) static void name(uint64_t rest) { \
    volatile char *bytes = room;                              \
    *bytes = mark;                                            \
    call(rest);                                               \
    *bytes = 0;                                               \
  }
CALLER(small, alloca(16), 1)
CALLER(as_small, alloca(16), 2)
CALLER(large, alloca(80), 3)
CALLER(varying, alloca(padding), 4)

static void call(uint64_t rest) {
  static void (*const callers[KINDS])(uint64_t) = {small, as_small, large, varying};
  if (rest == 1) {
    walk();
  } else {
    callers[rest % KINDS](rest / KINDS);
  }
}

static void a_stack_is_never_taken_for_another(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (int i = 0; i < WALKS; i++) {
    path = 1;
    for (uint32_t depth = host_random(&seed, 4); depth; depth--)
      path = path * KINDS + host_random(&seed, KINDS);
    padding = 16 + 16 * (size_t)host_random(&seed, 12);
    call(path);
  }
#ifdef __x86_64__
  assert_true(found > WALKS / 5); /* a quarter of the paths are the empty one */
#endif
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_stack_is_never_taken_for_another)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
