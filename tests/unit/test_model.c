/* On one thread, every figure equals the naive model's. */
#include "naive.h"

static void random_calls_match(void **state) {
  (void)state;
  for (uint64_t round = 0, seed = 1; round < 400; round++) {
    uint32_t lean = 10 + host_random(&seed, 81), calls = 1 + host_random(&seed, 1000);
    while (calls--) naive_call(&seed, lean);
    if (host_random(&seed, 4) == 0) {
      assert_int_equal(naive_compare(), 0);
      naive_reset();
    }
    assert_int_equal(naive_compare(), 0);
  }
}

int main(void) {
  host_environment[0] = NAIVE_CLASSES;
  const struct CMUnitTest tests[] = {cmocka_unit_test(random_calls_match)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
