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
              {"1Ti", 1024 * GIB},
              {"1e9", 1000000000},
              {"1.5E+3M", 1500 * MIB},
              {"25e-2k", 256},
              {"0.001e3", 1},
              {"+1G", GIB},
              {"1PiB", MIB * GIB},
              {"100 bytes", 100},
              {"1Gbyte", GIB},
              {"1_000_000", 1000000},
              {"1.", 1},
              {"\uff11\uff27", GIB},
              {"\u0661\u0662\u00a0K\u3000", 12 * KIB},
              {"1.00048828125K", 1025},
              {"1.000488281249999999999999K", 1024},
              {"8191.999999999999999P", INT64_MAX},
              {"1.0000000000000000001", 1},
              {"9007199254740993", 9007199254740993},
              {"9223372036854775807", INT64_MAX}};
  for (size_t i = 0; i < COUNT_OF(good); i++) {
    int64_t bytes = -1;
    assert_null(number_size_fault(good[i].text, &bytes));
    assert_int_equal(bytes, good[i].bytes);
  }
}

static void what_is_no_size_is_refused_with_the_reason(void **state) {
  (void)state;
  static const struct {
    const char *reason, *texts[14];
  } bad[] = {
      {"a number and a unit",
       {"", "K", ".", "-1", "1KK", "1 2 K", "0x10", "1.2.3M", "1e", "1E", "1__0", "1_", "1\xff"}},
      {"comma is ambiguous", {"1,5G", "1,024", "1,500 MB", "1.000,5M", "1\uff0c5G"}},
      {"needs a unit", {"1.5", "0.5 bytes", "1e-3", "1000000000.5"}},
      {"largest", {"99999999T", "8192P", "9223372036854775808", "1e99999999999999999999"}}};
  for (size_t i = 0; i < COUNT_OF(bad); i++) {
    for (const char *const *text = bad[i].texts; *text; text++) {
      int64_t bytes = 7;
      const char *fault = number_size_fault(*text, &bytes);
      assert_true(fault && strstr(fault, bad[i].reason));
      assert_int_equal(bytes, 7);
    }
  }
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
  const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_are_read_as_typed),
                                     cmocka_unit_test(what_is_no_size_is_refused_with_the_reason),
                                     cmocka_unit_test(numbers_round_into_the_next_unit),
                                     cmocka_unit_test(names_stay_text),
                                     cmocka_unit_test(sorting_is_stable)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
