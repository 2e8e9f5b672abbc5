/* What the hooks tell this feature, and what the rest of the process may learn of growth while the
 * program runs. Call these inside a guard. */
#pragma once

#include "features/growth/floor.h"
#include "record/blocks/mappings.h"

struct leak_suspect {
  uint64_t site; /* as leaks_site_of gives it */
  int64_t grown_bytes;
  int64_t before_bytes; /* what it held when the rise began */
};

/* The sites that have gained most since the start of the rise for which a search was last
 * wanted, largest first. Returns how many it gave, which is 0 while another thread takes a look.
 */
size_t leaks_suspects(struct leak_suspect *out, size_t capacity);

/* A thread was made, with a new stack that lasts as long as `block` of the heap. */
void growth_note_thread(struct mappings_caller caller, const void *block);

/* Shared memory was mapped at `start`: the file `fd`, or else the System V segment `segment`. */
void growth_note_shared(uintptr_t start, int fd, int segment);

/* A child was started, or collected. These need no guard, and are safe after vfork and in a signal
 * handler. */
void growth_note_child(void);
void growth_note_child_ended(void);

/* A request of this route has ended. */
void growth_note_request(const struct op *route);

/* The rest is for this feature alone. record_levels.c takes the looks; record.c decides when, and
 * holds its lock for each of these. */

void levels_restart(void);
void levels_forget(void);

/* Adds a look. It fills in the clocks of `now` that count allocations. */
void levels_look(struct work now, int64_t stalled_ns);
/* Adds the look at the start of the process, when it held nothing. */
void levels_look_at_origin(void);

const struct looks *levels_looks(void);
/* NULL past the last. */
const struct capture_part_levels *levels_part(size_t index);
/* What may show a leak at the newest look: all parts together, and the one that is climbing most,
 * which may be NULL. Neither has imports. */
const struct capture_part_levels *levels_total(void);
const struct capture_part_levels *levels_climber(void);
int64_t levels_climb(void); /* what that has gained */

/* record_outside.c follows the memory that no space holds. */

void outside_restart(void);
void outside_add_thread(uintptr_t block, uint64_t site);
void outside_add_segment(uintptr_t start, int fd, int id);
/* The amounts are those of enum part_kind, and a site may come many times. */
void outside_each(void (*visit)(enum part_kind kind, uint64_t site, int64_t amount));

/* record_routes.c */

void routes_restart(void);
void routes_look(size_t slot);
