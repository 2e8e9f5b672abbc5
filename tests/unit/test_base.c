#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "host.h"

static void sizes_are_read_as_typed(void **state) {
  (void)state;
  static const struct {
    const char *text;
    int64_t bytes;
  } good[] = {{"0", 0},
              {"64K", 65536},
              {"64 KiB", 65536},
              {" 64kb\r\n", 65536},
              {"1.5g", 3 * GIB / 2},
              {"2GB", 2 * GIB},
              {".5M", MIB / 2},
              {"100 B", 100},
              {"1Ti", 1024 * GIB}};
  static const char *const bad[] = {"",     "K",      "-1",        "1,5G",
                                    "1.5",  "1e3",    "1KK",       "1 2 K",
                                    "0x10", "1.2.3M", "99999999T", "9223372036854775808"};
  int64_t bytes;
  for (size_t i = 0; i < COUNT_OF(good); i++) {
    assert_true(number_parse_size(good[i].text, &bytes));
    assert_int_equal(bytes, good[i].bytes);
  }
  for (size_t i = 0; i < COUNT_OF(bad); i++) assert_false(number_parse_size(bad[i], &bytes));
}

static void numbers_round_into_the_next_unit(void **state) {
  (void)state;
  assert_string_equal(number_bytes(1023).text, "1023 B");
  assert_string_equal(number_bytes(MIB - 1).text, "1.0 MiB");
  assert_string_equal(number_bytes(-1536).text, "-1.5 KiB");
  assert_string_equal(number_time(999999999).text, "1.0 s");
  assert_string_equal(number_count(-1002003).text, "-1,002,003");
  assert_string_equal(number_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
  assert_string_equal(number_percent(0.001).text, "<1%");
  assert_string_equal(number_round_bytes(1000).text, "1,000 B");
}

static void names_stay_text(void **state) {
  (void)state;
  struct arena arena = host_arena();
  assert_string_equal(utf8_valid(&arena, "\xc3\xa9\xff\xed\xa0\x80\n"),
                      "\xc3\xa9\\xff\\xed\\xa0\\x80\n");
  assert_string_equal(utf8_printable(&arena, "a\033[2J\xc2\x9b"), "a\\x1b[2J\\u009b");
  assert_int_equal(utf8_cut("ab\xe2\x82\xac", 4), 2);
  assert_int_equal(utf8_width("\xe4\xb8\xad"
                              "a"),
                   3);
  assert_string_equal(utf8_fit(&arena, "abcdefghijklmnopqrstuvwxyz", 18), "abc...opqrstuvwxyz");
  arena_free(&arena);
}

static int by_tens(const void *a, const void *b) {
  return COMPARE(*(const int *)a / 10, *(const int *)b / 10);
}

static void sorting_is_stable(void **state) {
  (void)state;
  struct arena arena = host_arena();
  int items[] = {35, 12, 31, 20, 11, 39, 5};
  static const int sorted[] = {5, 12, 11, 20, 35, 31, 39};
  arena_sort(&arena, items, COUNT_OF(items), sizeof *items, by_tens);
  assert_memory_equal(items, sorted, sizeof sorted);
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sizes_are_read_as_typed), cmocka_unit_test(numbers_round_into_the_next_unit),
      cmocka_unit_test(names_stay_text), cmocka_unit_test(sorting_is_stable)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
