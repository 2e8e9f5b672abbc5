#include <pthread.h>

#include "base/options.h"
#include "guest/budget.h"
#include "host.h"

static const int64_t US = 1000, MS = 1000000, SECOND = 1000000000, ORIGIN = 5000000000;

static struct capture_budget record;
static int64_t now_ns, cpu_percent;

static int64_t cpu_clock(void) { return cpu_percent < 0 ? -1 : now_ns / 100 * cpu_percent; }

static void start(uint32_t percent) {
  record = (struct capture_budget){.share_ppm = percent * OPTIONS_WHOLE_PPM / 100};
  cpu_percent = -1;
  budget_start(&record, now_ns = ORIGIN, cpu_clock);
}

/* How many pieces of work are allowed without the clock moving, up to 1,000. */
static int burst(enum chore chore, enum urgency urgency, int64_t cost_ns) {
  int count = 0;
  for (; count < 1000 && budget_has_room_at(chore, urgency, now_ns); count++)
    budget_charge_at(chore, cost_ns, now_ns);
  return count;
}

/* The first `count` chores take all that they can for 100 seconds. */
static void be_greedy(enum chore count, enum urgency urgency) {
  for (int64_t end_ns = now_ns + 100 * SECOND; now_ns < end_ns; now_ns += MS)
    for (enum chore chore = 0; chore < count; chore++) burst(chore, urgency, 100 * US);
}

static void a_chore_that_is_alone_gets_the_whole_share(void **state) {
  (void)state;
  start(2);
  be_greedy(1, URGENCY_USEFUL);
  assert_in_range(record.spent_ns[0], 2024 * MS, 2026 * MS);
}

static void only_time_in_which_the_program_runs_earns_and_only_once(void **state) {
  (void)state;
  for (int64_t percent = 25; percent <= 400; percent *= 16) {
    start(2);
    cpu_percent = percent;
    budget_start(&record, now_ns, cpu_clock);
    be_greedy(1, URGENCY_SPARE);
    int64_t earned_ns = 20 * MS * LESSER(percent, 100);
    assert_in_range(record.spent_ns[0], earned_ns + MS, earned_ns + 3 * MS);
  }
}

static void chores_together_stay_within_the_share_in_equal_parts(void **state) {
  (void)state;
  start(8);
  be_greedy(4, URGENCY_SPARE);
  for (size_t i = 0; i < 4; i++) assert_in_range(record.spent_ns[i], 2001 * MS, 2003 * MS);
}

static void what_a_small_debt_does_not_need_pays_a_large_one(void **state) {
  (void)state;
  start(10);
  budget_charge_at(CHORE_RSS, MS, now_ns);
  budget_charge_at(CHORE_KEEPERS, 101 * MS, now_ns);
  assert_false(budget_has_room_at(CHORE_KEEPERS, URGENCY_SPARE, now_ns + 999 * MS));
  assert_true(budget_has_room_at(CHORE_KEEPERS, URGENCY_SPARE, now_ns + SECOND));
}

static void a_quiet_time_earns_no_more_than_the_head_start(void **state) {
  (void)state;
  start(2);
  assert_int_equal(burst(CHORE_STACKS, URGENCY_USEFUL, 10 * MS), 3);
  now_ns += 1000 * SECOND;
  assert_int_equal(burst(CHORE_STACKS, URGENCY_USEFUL, 10 * MS), 3);
}

static void lesser_work_leaves_room_for_what_is_more_urgent_even_with_no_share(void **state) {
  (void)state;
  start(0);
  be_greedy(CHORE_COUNT, URGENCY_USEFUL);
  assert_int_equal(burst(CHORE_KEEPERS, URGENCY_NEEDED, 100 * MS), 2);
}

static void routine_work_takes_its_part_of_the_default_share_at_most(void **state) {
  (void)state;
  for (uint32_t percent = 1; percent <= 100; percent += 99) {
    start(percent);
    be_greedy(1, URGENCY_ROUTINE);
    assert_in_range(record.spent_ns[0] * CHORE_COUNT, 975 * MS, 1003 * MS);
  }
}

static void urgent_work_takes_no_turn_from_routine_work(void **state) {
  (void)state;
  start(2);
  budget_charge_at(CHORE_ROLES, SECOND, now_ns);
  assert_int_equal(burst(CHORE_ROLES, URGENCY_ROUTINE, US), 1);
  budget_charge_at(CHORE_ROLES, SECOND, now_ns);
  assert_false(budget_has_room_at(CHORE_ROLES, URGENCY_ROUTINE, now_ns));
  assert_true(budget_has_room_at(CHORE_ROLES, URGENCY_ROUTINE, now_ns + 2 * MS));
}

static void no_limit_refuses_nothing(void **state) {
  (void)state;
  start(100);
  assert_int_equal(burst(CHORE_OPERATORS, URGENCY_SPARE, SECOND), 1000);
}

static void only_a_refusal_that_loses_something_is_recorded(void **state) {
  (void)state;
  start(0);
  assert_true(budget_allows(CHORE_HOLES, URGENCY_ROUTINE));
  budget_charge(CHORE_HOLES, SECOND);
  assert_false(budget_allows(CHORE_HOLES, URGENCY_ROUTINE));
  assert_false(budget_has_room(CHORE_HOLES, URGENCY_NEEDED));
  assert_true(budget_allows(CHORE_LEAKS, URGENCY_NEEDED));
  assert_int_equal(record.refused, 0);
  assert_false(budget_allows(CHORE_HOLES, URGENCY_NEEDED));
  assert_int_equal(record.refused, 1 << CHORE_HOLES);
}

static void *charge_often(void *unused) {
  for (int i = 0; i < 100000; i++) budget_charge_at(CHORE_STACKS, 10, ORIGIN);
  return unused;
}

static void every_thread_is_charged(void **state) {
  (void)state;
  start(1);
  pthread_t threads[4];
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, charge_often, NULL), 0);
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  assert_int_equal(record.spent_ns[CHORE_STACKS], 4 * MS);
  assert_false(budget_has_room_at(CHORE_STACKS, URGENCY_SPARE, ORIGIN + 199 * MS));
  assert_true(budget_has_room_at(CHORE_STACKS, URGENCY_SPARE, ORIGIN + 200 * MS));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_chore_that_is_alone_gets_the_whole_share),
      cmocka_unit_test(only_time_in_which_the_program_runs_earns_and_only_once),
      cmocka_unit_test(chores_together_stay_within_the_share_in_equal_parts),
      cmocka_unit_test(what_a_small_debt_does_not_need_pays_a_large_one),
      cmocka_unit_test(a_quiet_time_earns_no_more_than_the_head_start),
      cmocka_unit_test(lesser_work_leaves_room_for_what_is_more_urgent_even_with_no_share),
      cmocka_unit_test(routine_work_takes_its_part_of_the_default_share_at_most),
      cmocka_unit_test(urgent_work_takes_no_turn_from_routine_work),
      cmocka_unit_test(no_limit_refuses_nothing),
      cmocka_unit_test(only_a_refusal_that_loses_something_is_recorded),
      cmocka_unit_test(every_thread_is_charged)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
