/* Writes the capture (capture/format.h). It grows by segments that never move, so a record's
 * address is stable. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/arena.h"
#include "capture/format.h"

extern INTERNAL struct capture_header *capture_header;

/* Starts a capture with a copy of `header`: a file in `folder`, or plain memory if that is empty
 * or fails. In a forked child it first lets go of the parent's. Returns false without memory. */
bool capture_open(const struct capture_header *header, const char *folder);

/* Whether the capture is in a file. */
bool capture_is_file(void);

/* The file that holds the capture. */
struct capture_home {
  char path[PATH_MAX];
  char host[sizeof capture_header->host]; /* as the file's name has it */
  uid_t user;
  bool is_removed;
};

/* NULL if the capture is in no file. */
const struct capture_home *capture_home(void);

/* For a process with one thread, whose signals are blocked. The first leaves the capture mapped.
 * The second writes it to a new file of the same name, at the same addresses. */
void capture_remove_file(void);
void capture_restore_file(void);

/* Gives a forked child's small file the room that others start with. Call it under the registry
 * lock, before the process gives up the right to open the file. */
void capture_reserve(void);

/* Appending takes two calls, under the registry lock: capture_begin gives a zeroed record, or NULL
 * without memory, and capture_commit shows it to readers once it is filled in. */
void *capture_begin(uint32_t type, size_t bytes);
void capture_commit(void);

/* A copy for the report, made without a lock. */
const void *capture_copy(struct arena *arena, size_t *bytes);
/* The same for its first `bytes`. */
void capture_copy_to(uint64_t *copy, size_t bytes);

/* Calls `visit` with each mapping of the capture. */
void capture_each_segment(void (*visit)(const void *start, size_t bytes, void *context),
                          void *context);

static inline void capture_lose(enum capture_loss loss) {
  SHARED_ADD(capture_header->losses[loss], 1);
}
