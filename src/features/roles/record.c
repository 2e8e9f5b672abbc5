#include "features/roles/record.h"

#include <string.h>

#include "capture/writer.h"
#include "features/roles/paths.h"
#include "guest/budget.h"
#include "record/blocks/block_map.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/ledger/state.h"
#include "record/threads/callers.h"
#include "record/threads/thread.h"

static bool has_cache;             /* one has been labelled */
static const char *tensor_library; /* NULL if any may make tensors */

/* Unlike roles_lock_space, it does not begin to follow a space. */
static struct role_space *lock_if_known(const struct space *space) {
  return roles_of(space) ? roles_lock_space(space) : NULL;
}

bool roles_at_phase_peak(const struct space *space, enum phase phase, int64_t bytes[ROLE_COUNT]) {
  struct role_space *roles = lock_if_known(space);
  if (!roles) return false;
  struct capture_role_point point = *ROLE_PHASE_POINT(roles->record, phase);
  lock_release(&roles->lock);
  memcpy(bytes, point.bytes, sizeof point.bytes);
  return point.level_bytes;
}

static struct role_mark **link_to(struct role_space *roles, const struct role_mark *mark) {
  struct role_mark **link = &roles->marks;
  while (*link && *link != mark) link = &(*link)->next;
  return link;
}

void roles_mark(const struct space *space, struct role_mark *mark) {
  struct role_space *roles = lock_if_known(space);
  if (!roles) return;
  mark->moment = roles->moment;
  memcpy(mark->bytes, roles->live_bytes, sizeof mark->bytes);
  *link_to(roles, mark) = mark;
  roles->has_unlabelled_mark = true;
  lock_release(&roles->lock);
}

void roles_unmark(const struct space *space, const struct role_mark *mark) {
  struct role_space *roles = lock_if_known(space);
  if (!roles) return;
  struct role_mark **link = link_to(roles, mark);
  if (*link) *link = mark->next;
  lock_release(&roles->lock);
}

void roles_between(const struct space *space, const struct role_mark *first,
                   const struct role_mark *second, int64_t change[ROLE_COUNT]) {
  struct role_space *roles = lock_if_known(space);
  if (!roles) return;
  for (size_t role = 0; role < ROLE_COUNT; role++)
    change[role] = second->bytes[role] - first->bytes[role];
  lock_release(&roles->lock);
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

static struct role_key key_of_tensor(const struct row *row) {
  uint8_t judged = judge(row);
  struct role_key key = {row->id, judged & ROW_BACKWARD ? roles_local.forward_layer : 0,
                         judged % ROW_JUDGED};
  if (UNLIKELY(roles_local.making)) {
    key.role = roles_local.making;
  } else if (!(judged & ROW_KNOWN)) {
    enum phase phase = roles_phase();
    if (phase == PHASE_FORWARD || (phase == PHASE_EVALUATION && roles_forward_is_open()))
      key.role = ROLE_ACTIVATIONS;
    if (phase == PHASE_BACKWARD) key.role = ROLE_TEMPORARIES;
  } else if (key.role == ROLE_TEMPORARIES || key.role == ROLE_OPTIMIZER_STATE) {
    /* An optimizer's closure runs the forward pass, and its loss, inside the step. */
    if (!(judged & ROW_BACKWARD) && roles_phase() == PHASE_FORWARD) key.role = ROLE_ACTIVATIONS;
  }
  return key;
}

static void add(const struct row *row, uint64_t address, size_t bytes, struct role_key key,
                int64_t peak_before) {
  struct role_space *roles = roles_lock_space(row->space);
  if (!roles) return;
  role_space_see_peak(roles, peak_before);
  role_space_add(roles, address, bytes, key);
  role_space_look(roles);
  lock_release(&roles->lock);
}

void roles_add_tensor(const struct row *row, uintptr_t address, size_t bytes, int64_t peak_before) {
  if (roles_are_followed()) add(row, address, bytes, key_of_tensor(row), peak_before);
}

/* The block map does not tell addresses within one granule apart. */
static uint64_t key_in(const struct space *space, uintptr_t address) {
  return space == recorder.heap ? address >> block_map_granule_bits : address;
}

static bool holds_a_tensor(const struct observed_block *block) {
  const char *library = LOAD(tensor_library);
  return !library || !block->caller || strcmp(callers_library(block->caller)->name, library) == 0;
}

enum role roles_role_at_birth(const struct observed_block *block) {
  return roles_are_followed() && holds_a_tensor(block) ? key_of_tensor(block->row).role
                                                       : ROLE_OTHER;
}

/* The report gives what is left of an operator's or a layer's row the role of its path. So a large
 * block there that is no tensor, such as a library's lasting buffer, must be followed too. */
static void large_alloc(const struct observed_block *block) {
  if (LIKELY(!roles_are_followed())) return;
  bool is_tensor = holds_a_tensor(block);
  if ((!is_tensor && !(judge(block->row) & ROW_OF_MODEL)) || !block_map_watch(block->address))
    return;
  struct role_key key = is_tensor ? key_of_tensor(block->row) : (struct role_key){block->row->id};
  add(block->row, key_in(recorder.heap, block->address), block->bytes, key, block->peak_before);
}

static void watched_free(const struct observed_block *block) {
  struct role_space *roles = lock_if_known(block->row->space);
  if (!roles) return;
  role_space_see_peak(roles, block->peak_before);
  role_space_remove(roles, key_in(roles->space, block->address));
  lock_release(&roles->lock);
}

static void tick(struct space *space) {
  struct role_space *roles = space == recorder.heap ? roles_lock_space(space) : NULL;
  if (!roles) return;
  role_space_look(roles);
  lock_release(&roles->lock);
}

static bool adopt(uintptr_t address, enum role role) {
  struct heap_block block = recorder.heap ? block_map_get(address) : (struct heap_block){0};
  if (!block.row || block.row == BLOCK_MAP_OWN_ROW) return false;
  struct role_space *roles = block_map_watch(address) ? roles_lock_space(recorder.heap) : NULL;
  if (!roles) return true;
  if (!role_space_label(roles, key_in(recorder.heap, address), role))
    role_space_adopt(roles, key_in(recorder.heap, address), block.bytes, block.row, role);
  lock_release(&roles->lock);
  return true;
}

bool roles_label(uintptr_t address, enum role role) {
  if (role == ROLE_KV_CACHE) STORE(has_cache, true);
  bool found = false;
  EACH_SPACE(roles) {
    role_space_see_peak(roles, LOAD(roles->space->record->peak_bytes));
    found |= role_space_label(roles, key_in(roles->space, address), role);
  }
  return found || adopt(address, role);
}

void roles_label_new(const struct row *row, uintptr_t address, size_t bytes, enum role role) {
  struct role_space *roles = roles_lock_space(row->space);
  if (!roles) return;
  /* If the space is at its peak, this block has set that peak and belongs in it. */
  int64_t peak_bytes = LOAD(row->space->record->peak_bytes);
  if (thread_rough_level(row->space) < peak_bytes) role_space_see_peak(roles, peak_bytes);
  uint64_t key = key_in(row->space, address);
  if (!role_space_label(roles, key, role))
    role_space_add(roles, key, bytes, (struct role_key){row->id, 0, role});
  role_space_look(roles);
  lock_release(&roles->lock);
}

bool roles_label_new_in_heap(uintptr_t address, enum role role) {
  struct heap_block block = recorder.heap ? block_map_get(address) : (struct heap_block){0};
  if (!block.row || block.row == BLOCK_MAP_OWN_ROW) return false;
  if (block_map_watch(address))
    roles_label_new(space_row_by_id(block.row), address, block.bytes, role);
  return true;
}

void roles_add_mapped(enum role role, int64_t bytes) {
  struct role_space *roles = recorder.heap ? roles_lock_space(recorder.heap) : NULL;
  if (!roles) return;
  roles->record->mapped_bytes[role] += bytes;
  lock_release(&roles->lock);
}

void roles_note_mapped(enum role role, int64_t bytes) {
  struct role_space *roles = recorder.heap ? roles_lock_space(recorder.heap) : NULL;
  if (!roles) return;
  if (bytes > roles->record->mapped_bytes[role]) roles->record->mapped_bytes[role] = bytes;
  lock_release(&roles->lock);
}

static THREAD_LOCAL struct budget_work labelling;

static bool has_new_peak(void) {
  bool is_new = false;
  EACH_SPACE(roles) {
    is_new |= LOAD(roles->space->record->peak_bytes) > roles->record->labelled_peak_bytes;
  }
  return is_new;
}

static bool take_new_marks(void) {
  bool any = false;
  EACH_SPACE(roles) {
    any |= roles->has_unlabelled_mark;
    roles->has_unlabelled_mark = false;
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
  bool seeks_caches = !trains && (LOAD(has_cache) || budget_allows(CHORE_ROLES, URGENCY_USEFUL));
  return seeks_caches ? LABELS_OF_CACHES : LABELS_NONE;
}

enum labels roles_labels_due(enum phase phase) {
  if (!roles_are_followed() || roles_backward_is_open()) return LABELS_NONE;
  labelling = budget_begin();
  return choose_labels(phase);
}

void roles_labels_given(enum labels labels) {
  if (labelling.wall_ns && (labels == LABELS_OF_ALL || !LOAD(has_cache)))
    budget_end(CHORE_ROLES, labelling);
  labelling = (struct budget_work){0};
  if (labels == LABELS_OF_ALL) roles_all_are_labelled();
}

void roles_all_are_labelled(void) {
  EACH_SPACE(roles) roles->record->labelled_peak_bytes = LOAD(roles->space->record->peak_bytes);
}

bool roles_start(const char *library) {
  STORE(tensor_library, library);
  roles_open_phases();
  if (library && recorder.heap) tick(recorder.heap);
  return roles_are_followed();
}

static void step(void) {
  EACH_SPACE(roles) {
    role_space_see_peak(roles, LOAD(roles->space->record->peak_bytes));
    roles->steps = (uint32_t)LOAD(capture_header->steps);
  }
}

static void reset(void) { EACH_SPACE(roles) role_space_reset(roles); }

/* A forked child learns the roles of what it inherited when it runs a model itself. */
const struct observer roles_observer = {.restart = roles_restart_phases,
                                        .large_alloc = large_alloc,
                                        .watched_free = watched_free,
                                        .tick = tick,
                                        .step = step,
                                        .reset = reset};
