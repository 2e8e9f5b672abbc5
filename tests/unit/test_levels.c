/* Peaks under the default slack, which narrows with many threads and lets a writer defer. */
#include "guest/budget.h"
#include "naive.h"
#include "record/blocks/repeats.h"

enum { MANY = 200, SCRATCH_BYTES = 100 << 10, SMALL_BLOCKS = 60 };

static pthread_barrier_t barrier;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void run_threads(size_t count, void *(*work)(void *)) {
  static pthread_t threads[MANY];
  pthread_barrier_init(&barrier, NULL, (unsigned)count);
  for (uintptr_t i = 0; i < count; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)i), 0);
  for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&barrier);
}

static char *base_of(const void *thread) { return (char *)0x700000000 + ((uintptr_t)thread << 20); }

static void add(void *block, size_t bytes) {
  local.last_block = NULL;
  heap_add(block, bytes, add);
}

/* With `in_order`, the naive model follows too. */
static void change(void *block, int64_t bytes, bool in_order) {
  if (in_order) pthread_mutex_lock(&turn);
  if (bytes > 0) add(block, (size_t)bytes);
  if (bytes < 0) heap_remove(block);
  if (!in_order) return;
  naive_count(0, llabs(bytes), bytes > 0 ? 1 : -1);
  pthread_mutex_unlock(&turn);
}

/* The block moves now and then, as it does when threads share an arena. */
static void repeat(char *base, int rounds, bool in_order) {
  for (int i = 0; i < rounds; i++) {
    char *block = base + (size_t)(i / 7 % 3) * SCRATCH_BYTES;
    change(block, SCRATCH_BYTES, in_order);
    change(block, -SCRATCH_BYTES, in_order);
  }
}

static void a_lone_writer_stays_exact_while_it_repeats(void **state) {
  (void)state;
  uint64_t seed = 3;
  for (int round = 0; round < 200; round++) {
    /* Only a block that gets no stack takes the path for repeats. */
    if (round == 50) GUARDED(guard) budget_charge(CHORE_STACKS, 1000000000);
    repeat(base_of(NULL), 20 + (int)host_random(&seed, 60), true);
    bool holds = host_random(&seed, 2);
    if (holds) change(base_of(NULL), SCRATCH_BYTES, true);
    for (uint32_t calls = host_random(&seed, 4); calls; calls--) naive_call(&seed, 60);
    if (host_random(&seed, 10) == 0) naive_reset();
    if (holds) change(base_of(NULL), -SCRATCH_BYTES, true);
    assert_int_equal(naive_compare(), 0);
  }
  assert_non_null(local.thread->repeated_entry);
  for (uint32_t slot = 0; slot < SLOTS; slot++) {
    if (!naive.slots[slot].used) continue;
    heap_remove(naive_address(slot));
    naive_count(naive.slots[slot].op, naive.slots[slot].bytes, -1);
  }
  GUARDED(guard) ledger_flush(&guard.thread->heap);
}

static void a_block_that_moves_stays_on_the_fast_path_until_one_is_kept(void **state) {
  (void)state;
  char *first = base_of(NULL), *second = first + 4L * SCRATCH_BYTES;
  GUARDED(guard) budget_charge(CHORE_STACKS, 1000000000);
  naive_reset();
  repeat(first, 100, true);
  assert_true(repeats_try_add(second, SCRATCH_BYTES, add));
  assert_true(repeats_try_remove(second));
  assert_true(repeats_try_add(first, SCRATCH_BYTES, add));
  assert_false(repeats_try_add(second, SCRATCH_BYTES, add));
  assert_true(repeats_try_remove(first));
  for (int i = 0; i < 4; i++) naive_count(0, SCRATCH_BYTES, i % 2 ? -1 : 1);
  assert_int_equal(naive_compare(), 0);
  GUARDED(guard) ledger_flush(&guard.thread->heap);
}

/* Each thread ends its turn with a free that it has not published. */
static void *repeat_in_turn(void *thread) {
  static pthread_mutex_t whole_turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&whole_turn);
  repeat(base_of(thread), 100, true);
  pthread_mutex_unlock(&whole_turn);
  pthread_barrier_wait(&barrier);
  return NULL;
}

static void deferred_frees_raise_no_peak(void **state) {
  (void)state;
  naive_reset();
  run_threads(12, repeat_in_turn);
  assert_non_null(recorder.heap->deferring);
  assert_int_equal(recorder.heap->record->peak_bytes, SCRATCH_BYTES);
  change(base_of(NULL), 3 * (int64_t)SCRATCH_BYTES, true);
  change(base_of(NULL), -3 * (int64_t)SCRATCH_BYTES, true);
  assert_int_equal(recorder.heap->record->peak_bytes, 3 * SCRATCH_BYTES);
  naive_compare();
}

static void *hold_at_once(void *thread) {
  for (size_t i = 0; i < SMALL_BLOCKS; i++) change(base_of(thread) + (i << 10), 1000, true);
  pthread_barrier_wait(&barrier);
  for (size_t i = 0; i < SMALL_BLOCKS; i++) change(base_of(thread) + (i << 10), -1000, true);
  return NULL;
}

static void many_threads_stay_within_two_mebibytes(void **state) {
  (void)state;
  naive_reset();
  run_threads(MANY, hold_at_once);
  assert_int_equal(naive.space.peak, MANY * SMALL_BLOCKS * 1000);
  assert_in_range(naive_compare(), 1, 2 * MIB);
}

static void a_large_heap_stays_within_a_hundredth_and_a_reset_starts_anew(void **state) {
  (void)state;
  change((void *)0x900000000, GIB, true);
  run_threads(MANY, hold_at_once);
  assert_in_range(naive_compare(), 2 * MIB + 1, naive.space.peak / 100);
  change((void *)0x900000000, -GIB, true);
  naive_reset();
  run_threads(MANY, hold_at_once);
  assert_in_range(naive_compare(), 1, 2 * MIB);
}

/* The first thread keeps raising the peak, which ends the others' deferring at any moment. */
static void *race(void *thread) {
  pthread_barrier_wait(&barrier);
  if (thread) repeat(base_of(thread), 20000, false);
  for (int64_t i = 1; !thread && i <= 2000; i++) {
    change(base_of(thread), MIB + i * SCRATCH_BYTES, false);
    change(base_of(thread), -1, false);
  }
  return NULL;
}

static void racing_writers_keep_the_levels_whole(void **state) {
  (void)state;
  naive_reset();
  run_threads(4, race);
  naive_check_invariants();
  struct arena arena = host_arena();
  const struct report_space *heap = report_find_space(host_read(&arena), "heap");
  assert_int_equal(heap->live_bytes, 0);
  assert_int_equal(heap->allocs, 3 * 20000 + 2000);
  assert_in_range(heap->peak_bytes - MIB - 2000 * (int64_t)SCRATCH_BYTES, 0, 3 * SCRATCH_BYTES);
  arena_free(&arena);
}

static void a_miscount_breaks_an_invariant(void **state) {
  (void)state;
  add(base_of(NULL), 100);
  struct ledger *ledger = &local.thread->heap;
  struct capture_cell *cell =
      cells_find(&ledger->cells, block_map_get((uintptr_t)base_of(NULL)).row);
  if (!cell) abort();
  int64_t *counters[] = {&cell->bytes.value, &ledger->record->classes->live_bytes,
                         &ledger->record->classes->blocks.value, &cell->bytes.published,
                         &ledger->record->bytes.published};
  for (size_t i = 0; i < COUNT_OF(counters); i++) {
    ++*counters[i];
    assert_true(invariants_find_fault(ledger) || invariants_find_level_fault(recorder.heap));
    --*counters[i];
  }
  naive_check_invariants();
}

int main(void) {
  host_environment[0] = NAIVE_CLASSES;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_lone_writer_stays_exact_while_it_repeats),
      cmocka_unit_test(a_block_that_moves_stays_on_the_fast_path_until_one_is_kept),
      cmocka_unit_test(deferred_frees_raise_no_peak),
      cmocka_unit_test(many_threads_stay_within_two_mebibytes),
      cmocka_unit_test(a_large_heap_stays_within_a_hundredth_and_a_reset_starts_anew),
      cmocka_unit_test(racing_writers_keep_the_levels_whole),
      cmocka_unit_test(a_miscount_breaks_an_invariant),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
