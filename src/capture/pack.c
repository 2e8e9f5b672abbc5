/* Most of a capture's 64-bit words are zero, small or the same as an earlier one. So a byte gives
 * the number of zero words that come first (its high half) and the form of the next word (its low
 * half). Forms 0 to 8 are that many low bytes. */
#include "capture/pack.h"

#include <string.h>

enum {
  MAX_ZEROS = 15,
  FORM_SOME_BYTES = 9, /* a bit for each byte that is not zero, and then those bytes */
  FORM_EARLIER,        /* a byte that gives its slot among the recent words */
  FORM_PREVIOUS,       /* the last word that was not zero */
};

struct recent {
  uint64_t words[256], previous;
};

/* Off the stack, which may be small. Only a process with a single thread writes a pack. */
static struct recent recent;

static uint8_t slot_of(uint64_t word) { return (uint8_t)(word * 0x9E3779B97F4A7C15 >> 56); }

static void remember(uint64_t word) {
  if (word) recent.words[slot_of(word)] = recent.previous = word;
}

static uint32_t checksum_of(const uint8_t *bytes, size_t count) {
  uint32_t hash = 2166136261; /* FNV-1a */
  for (size_t i = 0; i < count; i++) hash = (hash ^ bytes[i]) * 16777619;
  return hash;
}

static uint8_t *put_word(uint8_t *out, unsigned zeros, uint64_t word) {
  unsigned used = 0, length = 0;
  for (unsigned i = 0; i < sizeof word; i++)
    if ((uint8_t)(word >> 8 * i)) used |= 1U << i, length = i + 1;
  unsigned form = word && word == recent.previous                     ? FORM_PREVIOUS
                  : length > 1 && word == recent.words[slot_of(word)] ? FORM_EARLIER
                  : (unsigned)__builtin_popcount(used) + 1 < length   ? FORM_SOME_BYTES
                                                                      : length;
  *out++ = (uint8_t)(zeros << 4 | form);
  if (form == FORM_EARLIER) *out++ = slot_of(word);
  if (form == FORM_SOME_BYTES) *out++ = (uint8_t)used;
  for (unsigned i = 0; i < length && form <= FORM_SOME_BYTES; i++)
    if (form != FORM_SOME_BYTES || used >> i & 1) *out++ = (uint8_t)(word >> 8 * i);
  remember(word);
  return out;
}

size_t pack_entry_room(const char *name, size_t capture_bytes) {
  return sizeof(struct pack_entry) + strlen(name) + 1 + capture_bytes / 8 * 9;
}

size_t pack_write(uint8_t *out, const char *name, const uint64_t *capture, size_t capture_bytes) {
  uint8_t *rest = out + sizeof(struct pack_entry), *at = mempcpy(rest, name, strlen(name) + 1);
  memset(&recent, 0, sizeof recent);
  unsigned zeros = 0;
  for (size_t i = 0; i < capture_bytes / sizeof *capture; i++) {
    if (!capture[i] && zeros++ < MAX_ZEROS) continue;
    at = put_word(at, LESSER(zeros, MAX_ZEROS), capture[i]);
    zeros = 0;
  }
  struct pack_entry entry = {.capture_bytes = (uint32_t)capture_bytes,
                             .rest_bytes = (uint32_t)(at - rest),
                             .checksum = checksum_of(rest, (size_t)(at - rest))};
  memcpy(entry.magic, PACK_MAGIC, sizeof entry.magic);
  memcpy(out, &entry, sizeof entry);
  return (size_t)(at - out);
}

/* Returns where the word ends, or NULL. */
static const uint8_t *take_word(const uint8_t *at, const uint8_t *end, unsigned form,
                                uint64_t *word) {
  bool has_argument = form == FORM_SOME_BYTES || form == FORM_EARLIER;
  if (form > FORM_PREVIOUS || (has_argument && at == end)) return NULL;
  unsigned argument = has_argument ? *at++ : 0;
  *word = form == FORM_PREVIOUS  ? recent.previous
          : form == FORM_EARLIER ? recent.words[argument]
                                 : 0;
  unsigned used = form < FORM_SOME_BYTES    ? (1U << form) - 1
                  : form == FORM_SOME_BYTES ? argument
                                            : 0;
  if (end - at < __builtin_popcount(used)) return NULL;
  for (unsigned i = 0; i < sizeof *word; i++)
    if (used >> i & 1) *word |= (uint64_t)*at++ << 8 * i;
  remember(*word);
  return at;
}

bool pack_read(const struct pack_entry *entry, const uint8_t *rest, uint64_t *capture) {
  const uint8_t *end = rest + entry->rest_bytes, *at = memchr(rest, 0, entry->rest_bytes);
  if (!at || checksum_of(rest, entry->rest_bytes) != entry->checksum) return false;
  memset(&recent, 0, sizeof recent);
  at++;
  for (size_t i = 0; at && at < end; i++) {
    if ((i += *at >> 4) >= entry->capture_bytes / sizeof *capture) return false;
    at = take_word(at + 1, end, *at & 0xF, &capture[i]);
  }
  return at;
}
