/* Chooses which frames of a stack to keep, and adds them to the tree.
 *
 * The tree is kept twice: in the capture, and in private memory, from which a forked child writes
 * it again under the same ids. */
#include "engines/cpython/stacks/record.h"

#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/site.h"
#include "capture/writer.h"
#include "engines/cpython/stacks/record_names.h"
#include "record/ledger/observer.h"

enum {
  IN_RECORD = CAPTURE_PYTHON_FRAMES_IN_RECORD,
  INNER_FRAMES = 128, /* beyond these, only the user's are kept */
  LOCK_SPINS = 200,
  LOCK_NAP_NS = 50000,
  LOCK_NAPS = 20000,
};

struct frame {
  struct capture_python_frame saved;
  bool may_idle;
  bool in_import, has_user; /* it or one of its callers */
};

static bool started;
static struct capture_python *summary; /* NULL while nothing can be recorded */
static struct capture_python_frames *last_record;
static struct frame *chunks[CAPTURE_MAX_PYTHON_FRAMES / IN_RECORD + 1];
static uint32_t frame_count;
static struct table frame_ids; /* by a hash of the frame; owner: its id */

static struct lock lock;
static bool lock_is_stuck;

/* The stack that is being made, innermost first. */
static struct {
  struct python_place places[CAPTURE_MAX_PYTHON_DEPTH];
  uint32_t flags[CAPTURE_MAX_PYTHON_DEPTH];
  size_t count;
  uint32_t outer; /* the frame that its outermost one hangs from, or 0 */
  bool has_user, in_import;
} draft;

static struct frame *frame_at(uint32_t index) {
  return &chunks[index / IN_RECORD][index % IN_RECORD];
}

/* Under the registry lock. */
static bool write_frame(uint32_t index) {
  if (index % IN_RECORD == 0) {
    struct capture_python_frames *record = capture_begin(RECORD_PYTHON_FRAMES, sizeof *record);
    if (!record) return false;
    capture_commit();
    last_record = record;
  }
  last_record->frames[index % IN_RECORD] = frame_at(index)->saved;
  PUBLISH(last_record->count, index % IN_RECORD + 1);
  return true;
}

/* Under the registry lock. Gives the id, or 0 without memory. */
static uint32_t add_frame(const struct frame *frame, uint64_t key) {
  struct frame **chunk = &chunks[frame_count / IN_RECORD];
  if (!*chunk && !(*chunk = private_alloc(IN_RECORD * sizeof **chunk))) return 0;
  *frame_at(frame_count) = *frame;
  frame_at(frame_count)->in_import =
      frame->saved.flags & (PYTHON_FRAME_IMPORTS | PYTHON_FRAME_IMPORTED) ||
      (frame->saved.caller && frame_at(frame->saved.caller - 1)->in_import);
  frame_at(frame_count)->has_user |=
      frame->saved.caller && frame_at(frame->saved.caller - 1)->has_user;
  if (!write_frame(frame_count)) return 0;
  PUBLISH(frame_count, frame_count + 1);
  table_add(&frame_ids, (struct table_entry){key, 0, frame_count});
  return frame_count;
}

/* Gives the id, or 0 and in `key` the key to add it under. */
static uint32_t find_frame(const struct capture_python_frame *frame, uint64_t *key) {
  uint64_t words[2];
  memcpy(words, frame, sizeof words);
  *key = words[0] * 0x9E3779B97F4A7C15 + words[1] * 0xC2B2AE3D27D4EB4F;
  for (const struct table_entry *entry; (entry = table_find(&frame_ids, *key)); ++*key)
    if (memcmp(&frame_at((uint32_t)entry->owner - 1)->saved, frame, sizeof *frame) == 0)
      return (uint32_t)entry->owner;
  return 0;
}

/* Gives the id of the draft, or 0 if the tree would pass `limit` or a name is missing. */
static uint32_t intern_draft(uint32_t limit) {
  for (size_t i = 0; i < draft.count; i++)
    if (!draft.places[i].is_named) return 0;
  uint32_t id = draft.outer;
  bool adding = false;
  for (size_t i = draft.count; i-- > 0;) {
    const struct python_place *place = &draft.places[i];
    struct frame frame = {{id, place->line, place->file, place->function, draft.flags[i]},
                          place->may_idle,
                          .has_user = place->origin == PYTHON_USER};
    uint64_t key;
    if ((id = find_frame(&frame.saved, &key))) continue;
    if (frame_count + i >= limit) break;
    if (!adding) registry_lock();
    adding = true;
    if (!(id = add_frame(&frame, key))) break;
  }
  if (adding) registry_unlock();
  return id;
}

/* A signal handler may have parked the holder for a collector, which may be waiting for us. */
bool python_stack_begin(void) {
  if (!summary) return false;
  for (int tries = 0; !lock_try(&lock); tries++) {
    if (tries == LOCK_SPINS + LOCK_NAPS) STORE(lock_is_stuck, true);
    if (LOAD(lock_is_stuck)) {
      SHARED_ADD(summary->dropped, 1);
      return false;
    }
    if (tries >= LOCK_SPINS)
      syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = LOCK_NAP_NS}, NULL);
  }
  STORE(lock_is_stuck, false);
  draft.count = 0;
  draft.has_user = draft.in_import = false;
  return true;
}

struct python_place python_place_of(const char *file, const char *function, uint32_t line) {
  static const char importer[] = "<frozen importlib._bootstrap";
  enum python_origin origin = python_origin_of(file);
  int32_t file_id = python_file_id(file, origin == PYTHON_USER);
  int32_t function_id = python_function_id(function, origin == PYTHON_USER);
  return (struct python_place){
      .line = line,
      .file = (uint16_t)file_id,
      .function = (uint16_t)function_id,
      .origin = origin,
      .is_importer = strncmp(file, importer, sizeof importer - 1) == 0,
      /* Thread.run and an executor's run call the work itself, which may be native. */
      .may_idle = origin == PYTHON_STANDARD && strcmp(function, "run") != 0,
      .is_named = file_id >= 0 && function_id >= 0};
}

/* An import inside the user's innermost frame is charged to the line that began it. Until that
 * line comes, the import system's own frame stands in: C code may have begun it. Further out, the
 * import system's frames are left out, as in a traceback. */
void python_stack_add(struct python_place place) {
  if (place.is_importer && draft.has_user) {
    draft.flags[draft.count - 1] |= PYTHON_FRAME_IMPORTED;
    return;
  }
  bool imports = place.is_importer || draft.in_import;
  if (imports) draft.count = 0;
  draft.in_import = place.is_importer;
  draft.has_user |= place.origin == PYTHON_USER;
  if (draft.count >= (place.origin == PYTHON_USER ? CAPTURE_MAX_PYTHON_DEPTH : INNER_FRAMES)) {
    draft.flags[draft.count - 1] |= PYTHON_FRAME_AFTER_GAP;
    return;
  }
  draft.flags[draft.count] = imports ? PYTHON_FRAME_IMPORTS : 0;
  draft.places[draft.count++] = place;
}

bool python_stack_has_user(void) { return draft.has_user; }

/* The last quarter of the tree is kept for stacks of one frame. */
static uint32_t intern_or_shorten(void) {
  uint32_t id = intern_draft(CAPTURE_MAX_PYTHON_FRAMES / 4 * 3);
  if (id) return id;
  size_t shown = 0;
  while (draft.has_user && draft.places[shown].origin != PYTHON_USER) shown++;
  draft.places[0] = draft.places[shown];
  draft.flags[0] |= PYTHON_FRAME_AFTER_GAP;
  draft.count = 1;
  draft.outer = 0;
  id = intern_draft(CAPTURE_MAX_PYTHON_FRAMES);
  SHARED_ADD(*(id ? &summary->shortened : &summary->dropped), 1);
  return id;
}

static const struct frame *frame_of(uint32_t id) {
  return frame_at(id % (1 << SITE_PYTHON_BITS) - 1);
}

uint32_t python_stack_end(bool has_more_frames, uint32_t outer) {
  if (outer & SITE_PYTHON_INFERRED &&
      (draft.has_user || !frame_of(outer)->has_user || frame_of(outer)->in_import))
    outer = 0;
  uint32_t id = outer;
  draft.outer = outer % (1 << SITE_PYTHON_BITS);
  if (draft.count) {
    if (has_more_frames) draft.flags[draft.count - 1] |= PYTHON_FRAME_AFTER_GAP;
    id = intern_or_shorten();
    if (id && draft.flags[0] & PYTHON_FRAME_IMPORTS) id |= SITE_PYTHON_IMPORT;
    if (id && draft.outer) id |= outer & SITE_PYTHON_INFERRED;
  }
  lock_release(&lock);
  return id;
}

void python_stack_cancel(void) { lock_release(&lock); }

bool python_stack_is_idle(uint32_t id) { return id && frame_of(id)->may_idle; }

/* Under the registry lock. */
static void write_all(void) {
  struct capture_python *record = capture_begin(RECORD_PYTHON, sizeof *record);
  if (record) capture_commit();
  bool whole = record && python_names_restart();
  for (uint32_t i = 0; whole && i < frame_count; i++) whole = write_frame(i);
  summary = whole ? record : NULL;
}

bool python_record_start(const char *standard_library) {
  registry_lock();
  python_names_start(standard_library, capture_header->start_unix_ns);
  if (!started) write_all();
  PUBLISH(started, true);
  registry_unlock();
  return summary != NULL;
}

static void on_restart(void) {
  if (started) write_all();
  if (&python_host) python_host.restart();
}

static uint64_t locate(uint64_t site, const struct row *row, size_t bytes) {
  (void)row, (void)bytes;
  return ACQUIRE(started) ? site_with_python(site, python_host.stack(true)) : site;
}

static uint32_t own_stack(void) { return ACQUIRE(started) ? python_host.stack(false) : 0; }

bool python_is_importing(void) {
  uint32_t id = own_stack();
  return id && frame_of(id)->in_import;
}

static void on_large_alloc(const struct observed_block *block) {
  if (&python_host) python_host.large_alloc(block->caller);
}

static void on_tick(struct space *space) {
  (void)space;
  if (&python_host) python_host.tick();
}

const struct observer python_observer = {.restart = on_restart,
                                         .locate = locate,
                                         .script_stack = own_stack,
                                         .large_alloc = on_large_alloc,
                                         .tick = on_tick};
