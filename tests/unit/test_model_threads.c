/* On many threads, counts equal the naive model's and peaks lie within their stated bounds. */
#include <sched.h>

#include "naive.h"

enum { THREADS = 4, SLACK = 4096, RACE_BLOCKS = 64, RACE_ROUNDS = 300 };

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void run_threads(void *(*work)(void *), uintptr_t first_argument) {
  pthread_t threads[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)(first_argument + i)), 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* The model needs one order of calls to have a true peak. */
static void *take_turns(void *argument) {
  uint64_t seed = (uintptr_t)argument;
  uint32_t lean = 10 + host_random(&seed, 81);
  for (int i = 0; i < 600; i++) {
    pthread_mutex_lock(&turn);
    naive_call(&seed, lean);
    pthread_mutex_unlock(&turn);
    if (i % 150 == 0) sched_yield();
  }
  return NULL;
}

static void threads_in_turns_match(void **state) {
  (void)state;
  uint64_t seed = 7;
  for (int i = 0; i < 100; i++) naive_call(&seed, 90);
  for (uintptr_t round = 0; round < 40; round++) {
    run_threads(take_turns, round * THREADS);
    assert_in_range(naive_compare(), 1, 2 * (THREADS + 1) * SLACK);
    if (round % 3 == 0) naive_reset();
  }
}

static size_t race_bytes(uintptr_t block) { return block % 8 ? 100 * block : 50000; }

static void *race(void *argument) {
  char *base = (char *)0x700000000 + ((uintptr_t)argument << 23);
  naive_push(0);
  for (int round = 0; round < RACE_ROUNDS; round++) {
    for (uintptr_t i = 0; i < RACE_BLOCKS; i++) heap_add(base + (i << 16), race_bytes(i), race);
    for (uintptr_t i = 0; i < RACE_BLOCKS; i++) heap_remove(base + (i << 16));
  }
  GUARDED(guard) tags_pop(guard.thread);
  return NULL;
}

static void racing_threads_lose_no_count(void **state) {
  (void)state;
  naive_reset();
  run_threads(race, 0);
  int64_t each = 0;
  for (uintptr_t i = 0; i < RACE_BLOCKS; i++) each += (int64_t)race_bytes(i);
  struct arena arena = host_arena();
  const struct report_space *heap = report_find_space(host_read(&arena), "heap");
  assert_int_equal(heap->allocs, THREADS * RACE_ROUNDS * RACE_BLOCKS);
  assert_int_equal(heap->frees, heap->allocs);
  assert_int_equal(heap->total_bytes, each * THREADS * RACE_ROUNDS);
  assert_int_equal(heap->live_bytes, naive.space.live);
  assert_in_range(heap->peak_bytes - naive.space.live, each - heap->peak_error_bytes,
                  THREADS * each + heap->peak_error_bytes);
  arena_free(&arena);
}

int main(void) {
  host_environment[0] = NAIVE_CLASSES;
  host_environment[1] = "MEMSPY_PEAK_SLACK=4K";
  const struct CMUnitTest tests[] = {cmocka_unit_test(threads_in_turns_match),
                                     cmocka_unit_test(racing_threads_lose_no_count)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
