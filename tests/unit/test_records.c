/* A record that has grown since its release, read from a released capture. */
#include <stdio.h>

#include "engines/torch/cache/format.h"
#include "host.h"
#include "report/read/reader.h"

enum { RELEASED_BYTES = 624, STORED_BYTES = 640 };

struct grown_tensors {
  struct capture_tensors tensors;
  int64_t more[5];
};

static uint64_t capture[1 << 17];
static struct arena arena;

static struct reader open_fixture(void) {
  FILE *file = fopen(FIXTURE, "r");
  assert_non_null(file);
  assert_in_range(fread(capture, 1, sizeof capture, file), 1, sizeof capture - 1);
  (void)fclose(file);
  return (struct reader){.arena = &arena, .header = (struct capture_header *)capture};
}

static struct capture_record *stored_tensors(struct reader *reader) {
  struct capture_record *record = (void *)reader_next(reader, NULL, RECORD_TENSORS, RELEASED_BYTES);
  assert_non_null(record);
  assert_int_equal(record->bytes, STORED_BYTES);
  return record;
}

static void new_words_read_as_zero(void **state) {
  (void)state;
  struct reader reader = open_fixture();
  struct capture_record *stored = stored_tensors(&reader);
  size_t count = 0;
  const struct grown_tensors *grown;
  READER_EACH(&reader, RECORD_TENSORS, grown) {
    assert_memory_equal(grown, stored, RELEASED_BYTES);
    assert_memory_equal(grown->more, (int64_t[5]){0}, sizeof grown->more);
    count++;
  }
  assert_int_equal(count, 1);
  assert_false(reader.damaged);
}

static void the_walk_goes_on_after_a_copy(void **state) {
  (void)state;
  struct reader reader = open_fixture();
  size_t stored_count = 0, grown_count = 0;
  const struct capture_row *row;
  READER_EACH(&reader, RECORD_ROW, row) stored_count++;
  const struct {
    struct capture_row row;
    int64_t more[32];
  } * grown;
  READER_EACH(&reader, RECORD_ROW, grown) grown_count++;
  assert_true(stored_count > 1);
  assert_int_equal(grown_count, stored_count);
}

static void a_record_below_its_released_size_is_damage(void **state) {
  (void)state;
  struct reader reader = open_fixture();
  stored_tensors(&reader)->bytes -= CAPTURE_ALIGNMENT;
  assert_null(reader_next(&reader, NULL, RECORD_TENSORS, sizeof(struct grown_tensors)));
  assert_true(reader.damaged);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(new_words_read_as_zero),
      cmocka_unit_test(the_walk_goes_on_after_a_copy),
      cmocka_unit_test(a_record_below_its_released_size_is_damage),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
