/* Adds up, during one measurement, the resident bytes of mappings and large blocks by who made
 * them, and those of mapped files by file. */
#pragma once

#include "features/resident/format.h"
#include "guest/proc/smaps.h"
#include "record/ledger/space.h"

enum { OWNERS_SLOTS = 8192, OWNERS_MIN_BLOCK_BYTES = 256 << 10 };

/* Valid when zeroed, and too large for a stack. */
struct owners {
  size_t count;
  int64_t unlisted_bytes;             /* as in capture_owner_list */
  uint64_t file_sites[CAPTURE_FILES]; /* the same */
  uint16_t places[2 * OWNERS_SLOTS];  /* a hash table of index + 1 */
  struct capture_owner items[OWNERS_SLOTS];
};

/* Adds the bytes of `piece` to the owner with the same kind and site. */
void owners_add(struct owners *owners, struct capture_owner piece);

/* What is allocated to the heap's or the mmap space's owner, and not resident. */
int64_t owners_absent_bytes(const struct capture_owner *owner);

/* Each fills `top`, which is zeroed, with the largest first. */
void owners_rank_by_resident(const struct owners *owners, struct capture_owner top[CAPTURE_OWNERS]);
void owners_rank_by_absent(const struct owners *owners, struct capture_owner top[CAPTURE_OWNERS]);

/* The largest mapped files. Like `owners`, it is valid when zeroed. */
struct files {
  size_t count;
  struct file {
    uint64_t device, inode, site;
    int64_t written_bytes;
    struct capture_file figures;
  } current, candidates[32];
};

/* Go by rising address. `written_bytes` are the area's private copies of the file's pages. */
void files_add(struct files *files, const struct smaps_area *area, const char *path, bool is_code,
               int64_t written_bytes, uint64_t site);

/* Fills the arrays, which are zeroed, with the largest first. */
void files_rank(struct files *files, struct capture_file top[CAPTURE_FILES],
                int64_t written_bytes[CAPTURE_FILES], uint64_t sites[CAPTURE_FILES]);

/* The free bytes that each row keeps from being returned. It is sparse: get it from private_map. */
struct pinners {
  uint32_t highest_row;
  int64_t bytes[1 << SPACE_ROW_BITS];
};

/* The last id is not a row's: the block map uses it for memspy's own blocks. */
static inline void pinners_charge(struct pinners *pinners, uint32_t row, int64_t bytes) {
  if (row >= COUNT_OF(pinners->bytes) - 1) return;
  pinners->bytes[row] += bytes;
  pinners->highest_row = GREATER(pinners->highest_row, row);
}

/* Fills `top`, which is zeroed, with the largest first. */
static inline void pinners_rank(const struct pinners *pinners,
                                struct capture_pinner top[CAPTURE_PINNERS]) {
  for (uint32_t row = 1; row <= pinners->highest_row; row++) {
    size_t at = CAPTURE_PINNERS - 1;
    if (pinners->bytes[row] <= top[at].bytes) continue;
    for (; at > 0 && top[at - 1].bytes < pinners->bytes[row]; at--) top[at] = top[at - 1];
    top[at] = (struct capture_pinner){.row = row, .bytes = pinners->bytes[row]};
  }
}
