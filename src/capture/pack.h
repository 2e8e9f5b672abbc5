/* A pack: the captures of a run's small helpers on one host, in one file. A file each would take a
 * block of disk at the least, and a script may start thousands.
 *
 * A pack is a log of entries, each appended by one write. An entry holds a whole capture, shrunk
 * without loss, under the name of the file that it replaces. That file is removed only afterwards,
 * and counts for as long as it exists, so a write that was cut short loses nothing. Of two entries
 * with one name, the later counts.
 *
 * This layout is released. */
#pragma once

#include <inttypes.h>

#include "capture/format.h"

#define PACK_MAGIC CAPTURE_MAGIC_START "P\n"
/* With the host, and the run's origin_unix_ns. */
#define PACK_NAME "%s-%" PRIx64 PACK_ENDING
#define PACK_ENDING ".helpers" CAPTURE_EXTENSION

enum { PACK_MAX_CAPTURE_BYTES = 256 << 10 };

/* It is not aligned. The name follows, with its NUL, and then the shrunk capture. */
struct pack_entry {
  char magic[8];
  uint32_t capture_bytes;
  uint32_t rest_bytes, checksum; /* of what follows */
};
_Static_assert(sizeof(struct pack_entry) == 20, "a pack's layout is released");

/* The most that an entry takes. */
size_t pack_entry_room(const char *name, size_t capture_bytes);

/* Writes an entry to `out`, and returns its size. */
size_t pack_write(uint8_t *out, const char *name, const uint64_t *capture, size_t capture_bytes);

/* Fills `capture`, which is zeroed and has entry->capture_bytes, from the entry's `rest`. Returns
 * false if that is damaged. */
bool pack_read(const struct pack_entry *entry, const uint8_t *rest, uint64_t *capture);
