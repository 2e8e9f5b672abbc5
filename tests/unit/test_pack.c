#include <stdlib.h>
#include <string.h>

#include "capture/pack.h"
#include "host.h"

enum { WORDS = 512 };

static uint8_t packed[WORDS * 9 + 64];

static bool unpack(uint64_t *words) {
  struct pack_entry entry;
  memcpy(&entry, packed, sizeof entry);
  memset(words, 0, entry.capture_bytes);
  return pack_read(&entry, packed + sizeof entry, words);
}

/* Stored packs must go on opening, so these bytes never change. */
static void each_form_has_its_released_bytes(void **state) {
  (void)state;
  const uint64_t words[24] = {0x1234, 0x1234, 0, 0, (uint64_t)7 << 56, 0x1234, [22] = 5};
  const uint8_t slot = (uint8_t)(0x1234 * 0x9E3779B97F4A7C15 >> 56);
  const uint8_t expected[] = {'n',  0, 0x02, 0x34, 0x12, 0x0B, 0x29,
                              0x80, 7, 0x0A, slot, 0xF0, 0x01, 5};
  size_t bytes = pack_write(packed, "n", words, sizeof words);
  assert_int_equal(bytes, sizeof(struct pack_entry) + sizeof expected);
  assert_memory_equal(packed, "MEMSPYP\n", 8);
  assert_memory_equal(packed + sizeof(struct pack_entry), expected, sizeof expected);
}

static uint64_t random_word(unsigned *seed, int zeros_in_8) {
  uint64_t word = 0;
  for (int i = 0; i < 8; i++)
    word = word << 8 | (rand_r(seed) % 8 < zeros_in_8 ? 0 : (uint8_t)rand_r(seed));
  return word;
}

static void any_capture_comes_back_and_any_damage_is_seen(void **state) {
  (void)state;
  unsigned seed = 1;
  uint64_t words[WORDS], found[WORDS];
  for (int round = 0; round < 900; round++) {
    for (int i = 0; i < WORDS; i++)
      words[i] = i && rand_r(&seed) % 4 < round % 4 ? words[rand_r(&seed) % i]
                                                    : random_word(&seed, round % 9);
    size_t bytes = pack_write(packed, "name", words, sizeof words);
    assert_true(bytes <= pack_entry_room("name", sizeof words));
    assert_true(unpack(found));
    assert_memory_equal(found, words, sizeof words);
    packed[bytes - 1 - (size_t)rand_r(&seed) % (bytes - sizeof(struct pack_entry))] ^= 4;
    assert_false(unpack(found));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_form_has_its_released_bytes),
      cmocka_unit_test(any_capture_comes_back_and_any_damage_is_seen)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
