#include "features/roles/record.h"

#include <string.h>

#include "capture/site.h"
#include "capture/writer.h"
#include "features/roles/paths.h"
#include "guest/budget.h"
#include "record/blocks/block_map.h"
#include "record/blocks/blocks.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/ledger/state.h"
#include "record/threads/callers.h"
#include "record/threads/thread.h"

static const char *tensor_library; /* NULL if any may make tensors */

/* Unlike roles_lock_space, it does not begin to follow a space. */
static struct life_log *lock_if_known(const struct space *space) {
  return roles_of(space) ? roles_lock_space(space) : NULL;
}

bool roles_have_seen(const struct space *space, enum phase phase) {
  const struct role_space *roles = roles_of(space);
  return roles && LOAD(ROLE_PHASE_POINT(roles->record, phase)->level_bytes);
}

static struct role_mark **link_to(struct role_space *roles, const struct role_mark *mark) {
  struct role_mark **link = &roles->marks;
  while (*link && *link != mark) link = &(*link)->next;
  return link;
}

void roles_mark(const struct space *space, struct role_mark *mark) {
  struct life_log *log = lock_if_known(space);
  if (!log) return;
  mark->moment = log->births;
  memcpy(mark->bytes, log->role_bytes, sizeof mark->bytes);
  *link_to(log->roles, mark) = mark;
  log->roles->has_unlabelled_mark = true;
  lock_release(&log->lock);
}

void roles_unmark(const struct space *space, const struct role_mark *mark) {
  struct life_log *log = lock_if_known(space);
  if (!log) return;
  struct role_mark **link = link_to(log->roles, mark);
  if (*link) *link = mark->next;
  lock_release(&log->lock);
}

void roles_between(const struct space *space, const struct role_mark *first,
                   const struct role_mark *second, int64_t change[ROLE_COUNT]) {
  struct life_log *log = lock_if_known(space);
  if (!log) return;
  for (size_t role = 0; role < ROLE_COUNT; role++)
    change[role] = second->bytes[role] - first->bytes[role];
  lock_release(&log->lock);
}

enum { ROW_JUDGED = 8, ROW_KNOWN = 16, ROW_BACKWARD = 32, ROW_OF_MODEL = 64 };
_Static_assert((int)ROLE_COUNT <= (int)ROW_JUDGED, "the role lies below the flags");

/* A role with the flags above. */
static uint8_t judge(const struct row *row) {
  static uint8_t judged[1 << SPACE_ROW_BITS];
  uint8_t result = LOAD(judged[row->id]);
  if (LIKELY(result)) return result;
  struct role_verdict verdict = {0};
  for (const struct op *op = row->op; op; op = op->parent)
    roles_see_tag(&verdict, ops_kind(op), op->role);
  enum tag_kind kind = ops_kind(row->op);
  result = verdict.role | ROW_JUDGED | (verdict.is_known ? ROW_KNOWN : 0) |
           (verdict.is_backward ? ROW_BACKWARD : 0) |
           (tag_is_operator(kind) || kind == TAG_LAYER ? ROW_OF_MODEL : 0);
  STORE(judged[row->id], result);
  return result;
}

static enum role role_of_tensor(uint8_t judged, enum phase phase) {
  enum role role = judged % ROW_JUDGED;
  if (UNLIKELY(roles_local.making)) return roles_local.making;
  if (!(judged & ROW_KNOWN)) {
    if (phase == PHASE_FORWARD || (phase == PHASE_EVALUATION && roles_forward_is_open()))
      return ROLE_ACTIVATIONS;
    return phase == PHASE_BACKWARD ? ROLE_TEMPORARIES : role;
  }
  /* An optimizer's closure runs the forward pass, and its loss, inside the step. */
  bool is_of_optimizer =
      (role == ROLE_TEMPORARIES || role == ROLE_OPTIMIZER_STATE) && !(judged & ROW_BACKWARD);
  return is_of_optimizer && phase == PHASE_FORWARD ? ROLE_ACTIVATIONS : role;
}

static bool holds_a_tensor(const struct observed_block *block) {
  const char *library = LOAD(tensor_library);
  return !library || !block->caller || strcmp(callers_library(block->caller)->name, library) == 0;
}

struct capture_lifetime roles_new_life(const struct observed_block *block) {
  struct capture_lifetime life = {
      .site = block->row->id, .bytes = (int64_t)block->bytes, .phase = roles_phase()};
  if (!roles_are_followed() || !holds_a_tensor(block)) return life;
  uint8_t judged = judge(block->row);
  life.role = role_of_tensor(judged, life.phase);
  if (judged & ROW_BACKWARD && roles_local.forward_layer <= UINT16_MAX)
    life.forward_layer = (uint16_t)roles_local.forward_layer;
  return life;
}

/* A large block has been logged by now, unless it was left out. */
static void see_birth(const struct observed_block *block) {
  struct life_log *log = roles_lock_space(block->row->space);
  if (!log) return;
  if (block->bytes < LIFE_MIN_BYTES || !life_log_entry(log, block->address)) {
    life_log_see_peak(log, block->peak_before);
    life_log_retire(log, block->address, PHASE_OTHER); /* its free may have been missed */
    life_log_add_untimed(log, block->address, roles_new_life(block), life_log_now(log), false);
  }
  role_space_look(log);
  lock_release(&log->lock);
}

void roles_add_tensor(struct row *row, uintptr_t address, size_t bytes, int64_t peak_before) {
  see_birth(&(struct observed_block){row, address, bytes, NULL, peak_before});
}

/* The report gives what is left of an operator's or a layer's row the role of its path. So a block
 * there that is no tensor, such as a library's lasting buffer, must be logged too. */
static void large_alloc(const struct observed_block *block) {
  if (UNLIKELY(roles_are_followed()) &&
      (judge(block->row) & ROW_OF_MODEL || holds_a_tensor(block)) &&
      block_map_watch(block->address))
    see_birth(block);
}

static void tick(struct space *space) {
  struct life_log *log = space == recorder.heap ? roles_lock_space(space) : NULL;
  if (!log) return;
  role_space_look(log);
  lock_release(&log->lock);
}

/* `block` is as in a space's table: its owner is its site. */
static void label_block(struct table_entry block, enum role role, bool is_new) {
  const struct space *space = space_row_by_id(site_row(block.owner))->space;
  struct life_log *log = roles_lock_space(space);
  if (!log) return;
  if (role == ROLE_KV_CACHE) roles_cache_exists();
  if (!role_space_label(log, block.key, role)) {
    /* If the space is at its peak, a new block has set that peak and belongs in it. */
    int64_t peak_bytes = LOAD(space->record->peak_bytes);
    if (is_new && thread_rough_level(space) < peak_bytes) life_log_see_peak(log, peak_bytes);
    role_space_adopt(log, block, role, is_new);
  }
  if (is_new) role_space_look(log);
  lock_release(&log->lock);
}

static bool label_in_heap(uintptr_t address, enum role role, bool is_new) {
  struct heap_block block = recorder.heap ? block_map_get(address) : (struct heap_block){0};
  if (!block.row || block.row == BLOCK_MAP_OWN_ROW) return false;
  if (block_map_watch(address))
    label_block((struct table_entry){address, block.bytes, block.row}, role, is_new);
  return true;
}

/* For a tensor that found no room in the log at its birth. */
static bool label_in_pool(uintptr_t address, enum role role) {
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    struct table_entry block =
        roles_of(space) ? blocks_find(space, address) : (struct table_entry){0};
    if (!block.owner) continue;
    label_block(block, role, false);
    return true;
  }
  return false;
}

bool roles_label(uintptr_t address, enum role role) {
  if (role == ROLE_KV_CACHE) roles_cache_exists();
  bool found = false;
  EACH_SPACE(log) found |= role_space_label(log, address, role);
  return found || label_in_heap(address, role, false) || label_in_pool(address, role);
}

void roles_label_new(struct table_entry block, enum role role) { label_block(block, role, true); }

bool roles_label_new_in_heap(uintptr_t address, enum role role) {
  return label_in_heap(address, role, true);
}

void roles_add_mapped(enum role role, int64_t bytes) {
  struct life_log *log = recorder.heap ? roles_lock_space(recorder.heap) : NULL;
  if (!log) return;
  log->roles->record->mapped_bytes[role] += bytes;
  lock_release(&log->lock);
}

void roles_note_mapped(enum role role, int64_t bytes) {
  struct life_log *log = recorder.heap ? roles_lock_space(recorder.heap) : NULL;
  if (!log) return;
  int64_t *mapped = &log->roles->record->mapped_bytes[role];
  *mapped = GREATER(*mapped, bytes);
  lock_release(&log->lock);
}

static THREAD_LOCAL struct budget_work labelling;

static bool has_new_peak(void) {
  bool is_new = false;
  EACH_SPACE(log) {
    is_new |= LOAD(log->space->record->peak_bytes) > log->roles->record->labelled_peak_bytes;
  }
  return is_new;
}

static bool take_new_marks(void) {
  bool any = false;
  EACH_SPACE(log) {
    any |= log->roles->has_unlabelled_mark;
    log->roles->has_unlabelled_mark = false;
  }
  return any;
}

/* A label is right whenever it comes, as long as its block is alive. Weights last, so in inference
 * they can wait. Gradients do not, and those that a new peak holds matter most. A cache may be made
 * anew in each call, so once there is one its labels are no optional work. They cost less than the
 * pass that has just used it. */
static enum labels choose_labels(enum phase phase) {
  bool trains = phase != PHASE_FORWARD || roles_graph_is_built();
  if (take_new_marks()) return trains ? LABELS_OF_ALL : LABELS_OF_CACHES;
  enum urgency urgency = trains && has_new_peak() ? URGENCY_VITAL
                         : phase != PHASE_FORWARD ? URGENCY_USEFUL
                                                  : URGENCY_ROUTINE;
  if (budget_allows(CHORE_ROLES, urgency)) return LABELS_OF_ALL;
  bool seeks_caches = !trains && (roles_has_cache() || budget_allows(CHORE_ROLES, URGENCY_USEFUL));
  return seeks_caches ? LABELS_OF_CACHES : LABELS_NONE;
}

enum labels roles_labels_due(enum phase phase) {
  if (!roles_are_followed() || roles_backward_is_open()) return LABELS_NONE;
  enum labels labels = choose_labels(phase);
  bool is_optional = labels == LABELS_OF_ALL || (labels && !roles_has_cache());
  labelling = is_optional ? budget_begin() : (struct budget_work){0};
  return labels;
}

void roles_labels_given(enum labels labels) {
  if (labelling.wall_ns) budget_end(CHORE_ROLES, labelling);
  labelling = (struct budget_work){0};
  if (labels == LABELS_OF_ALL) roles_all_are_labelled();
}

void roles_all_are_labelled(void) {
  EACH_SPACE(log) log->roles->record->labelled_peak_bytes = LOAD(log->space->record->peak_bytes);
}

bool roles_start(const char *library) {
  STORE(tensor_library, library);
  roles_open_phases();
  if (library && recorder.heap) tick(recorder.heap);
  return roles_are_followed();
}

static void step(void) {
  if (!roles_are_followed()) return;
  EACH_SPACE(log) {
    role_space_see_peak(log);
    log->roles->steps = (uint32_t)LOAD(capture_header->steps);
  }
}

static void reset(void) { EACH_SPACE(log) role_space_reset(log); }

/* A forked child learns the roles of what it inherited when it runs a model itself. */
const struct observer roles_observer = {.restart = roles_restart_phases,
                                        .large_alloc = large_alloc,
                                        .tick = tick,
                                        .step = step,
                                        .reset = reset};
