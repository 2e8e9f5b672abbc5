/* How the recorder asks for a search when it finds growth. The list of observers and
 * keepers_want_search here take the place of the real ones. */
#include "features/growth/record.h"
#include "features/keepers/record.h"
#include "host.h"
#include "record/blocks/heap.h"
#include "record/ledger/observer.h"
#include "record/recorder.h"

enum { STEADY_STACK = 1, LEAKING_STACK, SLOWER_STACK };

static uint32_t stack;
static int events;
static struct leak_suspect suspects[2];
static size_t suspect_count;

static uint64_t locate(uint64_t site, const struct row *row, size_t bytes) {
  (void)row, (void)bytes;
  return site_with_python(site, stack);
}

void keepers_want_search(void) {
  events++;
  suspect_count = leaks_suspects(suspects, COUNT_OF(suspects));
}

extern const struct observer growth_observer;
static const struct observer listener = {.locate = locate};
const struct observer *const observers[] = {&growth_observer, &listener, NULL};

static void *allocate(uint32_t from, size_t bytes) {
  static uintptr_t next = 1 << 30;
  stack = from;
  return heap_add((void *)(next += 4 * MIB), bytes, &stack);
}

static void run_rounds(int count, bool leaks, bool by_steps) {
  for (int i = 0; i < count; i++) {
    heap_remove(allocate(STEADY_STACK, 3 * MIB));
    if (leaks) allocate(SLOWER_STACK, MIB / 4);
    if (leaks) allocate(LEAKING_STACK, MIB);
    GUARDED(guard) {
      if (by_steps) recorder_step(STEP_OF_PROGRAM);
      if (!by_steps) OBSERVERS_TELL(batch, );
    }
  }
}

static void check_signal(bool by_steps) {
  GUARDED(guard) recorder_reset();
  events = 0;
  run_rounds(10, false, by_steps);
  assert_int_equal(events, 0);
  run_rounds(6, true, by_steps);
  assert_int_equal(events, 1);
  assert_int_equal(suspect_count, 2);
  assert_int_equal(site_python(suspects[0].site), LEAKING_STACK);
  assert_int_equal(site_python(suspects[1].site), SLOWER_STACK);
  run_rounds(250, true, by_steps);
  assert_in_range(events, 5, 7); /* once for each doubling */
}

static void growth_is_told_early_and_then_rarely_with_steps(void **state) {
  (void)state;
  check_signal(true);
}

static void growth_is_told_early_and_then_rarely_without_steps(void **state) {
  (void)state;
  check_signal(false);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(growth_is_told_early_and_then_rarely_with_steps),
      cmocka_unit_test(growth_is_told_early_and_then_rarely_without_steps)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
