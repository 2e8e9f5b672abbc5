/* Pushes, ranges and layers that end in a random order, against a plain list of what is open. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "host.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

enum { MAX_OPEN = 12, ROUNDS = 4000, PATH_BYTES = 128 };

struct open_tag {
  enum frame_kind kind;
  uintptr_t key;
  const char *name;
};

static void append(char *path, const char *name) {
  (void)snprintf(path + strlen(path), PATH_BYTES - strlen(path), "/%s", name);
}

static void assert_path(const struct op *op, const struct open_tag *open, size_t count) {
  size_t innermost_layer = count;
  for (size_t i = 0; i < count; i++)
    if (open[i].kind == FRAME_LAYER) innermost_layer = i;
  char expected[PATH_BYTES] = "", actual[PATH_BYTES] = ""; /* innermost first */
  for (size_t i = count; i--;)
    if (open[i].kind != FRAME_LAYER || i == innermost_layer) append(expected, open[i].name);
  for (; op && op->depth; op = op->parent) append(actual, op->name);
  assert_string_equal(actual, expected);
}

static void begin(struct thread *thread, struct open_tag tag) {
  if (tag.kind == FRAME_PUSHED) tags_push(thread, OP_TAG, tag.name);
  if (tag.kind == FRAME_RANGE) tags_begin_range(thread, OP_TAG, tag.name, tag.key);
  if (tag.kind == FRAME_LAYER) tags_begin_layer(thread, tag.name, tag.key);
}

static void *end_range(void *key) {
  GUARDED(guard) tags_end_range(guard.thread, (uintptr_t)key);
  return NULL;
}

static void end(struct thread *thread, struct open_tag tag, bool elsewhere) {
  if (tag.kind == FRAME_PUSHED) {
    tags_pop(thread);
  } else if (tag.kind == FRAME_LAYER) {
    tags_end_layer(thread, tag.key);
  } else if (!elsewhere) {
    tags_end_range(thread, tag.key);
  } else {
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, end_range, (void *)tag.key), 0);
    pthread_join(other, NULL);
    tags_adopt(thread, NULL); /* any use of the tags takes note */
    tags_pop(thread);
  }
}

static void the_path_is_what_is_open(void **state) {
  (void)state;
  static const enum frame_kind kinds[] = {FRAME_PUSHED, FRAME_RANGE, FRAME_LAYER};
  static const char *const names[] = {"a", "b", "c"};
  struct open_tag open[MAX_OPEN];
  size_t count = 0;
  int64_t ends = 0;
  uint64_t seed = 1;
  struct guard guard;
  assert_true(guard_enter(&guard));
  for (uintptr_t round = 1; round <= ROUNDS; round++) {
    if (count == 0 || (count < MAX_OPEN && host_random(&seed, 2))) {
      enum frame_kind kind = kinds[host_random(&seed, COUNT_OF(kinds))];
      open[count] = (struct open_tag){kind, round, names[host_random(&seed, COUNT_OF(names))]};
      begin(guard.thread, open[count++]);
    } else {
      size_t at = host_random(&seed, (uint32_t)count);
      for (size_t i = at; i < count; i++)
        if (open[at].kind == FRAME_PUSHED && open[i].kind == FRAME_PUSHED) at = i;
      end(guard.thread, open[at], host_random(&seed, 4) == 0);
      memmove(open + at, open + at + 1, (--count - at) * sizeof *open);
      ends++;
    }
    assert_path(guard.thread->tags.current, open, count);
  }
  guard_leave(&guard);

  struct arena arena = host_arena();
  const struct report_process *process = host_read(&arena);
  for (size_t i = 0; i < process->timing_count; i++) ends -= process->timings[i].calls;
  assert_int_equal(ends, 0);
  assert_int_equal(process->warning_count, 0);
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_path_is_what_is_open)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
