#include "features/resident/record_owners.h"

#include <string.h>

void owners_add(struct owners *owners, struct capture_owner piece) {
  uint64_t hash = (piece.site * OWNED_KINDS + piece.kind) * 0x9E3779B97F4A7C15;
  for (size_t at = hash >> 40;; at++) {
    uint16_t *place = &owners->places[at % COUNT_OF(owners->places)];
    if (!*place) {
      if (owners->count == OWNERS_SLOTS) {
        if (piece.kind == OWNED_LIVE) owners->unlisted_bytes += piece.size_bytes;
        return;
      }
      owners->items[owners->count++] = piece;
      *place = (uint16_t)owners->count;
      return;
    }
    struct capture_owner *owner = &owners->items[*place - 1];
    if (owner->site != piece.site || owner->kind != piece.kind) continue;
    owner->size_bytes += piece.size_bytes;
    owner->resident_bytes += piece.resident_bytes;
    owner->count += piece.count;
    return;
  }
}

static void rank(const struct owners *owners, struct capture_owner top[CAPTURE_OWNERS],
                 int64_t (*weigh)(const struct capture_owner *)) {
  for (const struct capture_owner *next = owners->items; next < owners->items + owners->count;
       next++) {
    size_t at = CAPTURE_OWNERS - 1;
    if (weigh(next) <= weigh(&top[at])) continue;
    for (; at > 0 && weigh(&top[at - 1]) < weigh(next); at--) top[at] = top[at - 1];
    top[at] = *next;
  }
}

/* The report must be able to name an owner for pages of files that the kernel cannot drop, so
 * these get a head start. */
static int64_t resident_weight(const struct capture_owner *owner) {
  bool is_lasting = owner->kind == OWNED_SHARED || owner->kind == OWNED_WRITTEN;
  return owner->resident_bytes * (is_lasting ? 8 : 1);
}

int64_t owners_absent_bytes(const struct capture_owner *owner) {
  bool has_row = owner->kind == OWNED_BLOCKS || owner->kind == OWNED_MAPPINGS;
  return has_row ? owner->size_bytes - owner->resident_bytes : 0;
}

void owners_rank_by_resident(const struct owners *owners,
                             struct capture_owner top[CAPTURE_OWNERS]) {
  rank(owners, top, resident_weight);
}

void owners_rank_by_absent(const struct owners *owners, struct capture_owner top[CAPTURE_OWNERS]) {
  rank(owners, top, owners_absent_bytes);
}

/* A library counts by its resident bytes, since most of it is never touched. A data file counts by
 * its mapped size, since a model will touch all of its weights. */
static int64_t file_weight(const struct file *file) {
  const struct capture_file *figures = &file->figures;
  if (!figures->is_code) return figures->mapped_bytes;
  return figures->resident_bytes < 0 ? figures->mapped_bytes / 16 : figures->resident_bytes;
}

static void finish_file(struct files *files) {
  const struct file *file = &files->current;
  struct file *least = files->candidates;
  if (!file->figures.mapped_bytes) return;
  for (struct file *at = files->candidates; at < files->candidates + files->count; at++) {
    if (at->device == file->device && at->inode == file->inode) {
      at->written_bytes += file->written_bytes;
      at->figures.mapped_bytes += file->figures.mapped_bytes;
      if (at->figures.resident_bytes >= 0)
        at->figures.resident_bytes += file->figures.resident_bytes;
      if (file->figures.resident_bytes < 0) at->figures.resident_bytes = -1;
      return;
    }
    if (file_weight(at) < file_weight(least)) least = at;
  }
  if (files->count < COUNT_OF(files->candidates)) {
    files->candidates[files->count++] = *file;
  } else if (file_weight(file) > file_weight(least)) {
    *least = *file;
  }
}

void files_add(struct files *files, const struct smaps_area *area, const char *path, bool is_code,
               int64_t written_bytes, uint64_t site) {
  struct file *file = &files->current;
  if (file->device != area->device || file->inode != area->inode) {
    finish_file(files);
    *file = (struct file){area->device, area->inode, site, 0, {.is_code = is_code}};
    size_t length = strlen(path), kept = LESSER(length, sizeof file->figures.path - 1);
    memcpy(file->figures.path, path + length - kept, kept);
    if (kept < length) memset(file->figures.path, '.', 3);
  }
  /* What was written to a library is its static data, and no longer the file's. */
  if (!is_code) file->written_bytes += written_bytes;
  file->figures.mapped_bytes += (int64_t)(area->end - area->start);
  file->figures.resident_bytes += area->resident_bytes - (is_code ? written_bytes : 0);
  if (area->lacks_file_pages) file->figures.resident_bytes = -1;
}

void files_rank(struct files *files, struct capture_file top[CAPTURE_FILES],
                int64_t written_bytes[CAPTURE_FILES], uint64_t sites[CAPTURE_FILES]) {
  finish_file(files);
  for (size_t i = 0; i < CAPTURE_FILES && files->count; i++) {
    struct file *most = files->candidates;
    for (struct file *at = files->candidates; at < files->candidates + files->count; at++)
      if (file_weight(at) > file_weight(most)) most = at;
    top[i] = most->figures;
    written_bytes[i] = most->written_bytes;
    sites[i] = most->site;
    *most = files->candidates[--files->count];
  }
}
