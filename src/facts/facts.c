#include "facts/facts.h"

#include "capture/site.h"
#include "features/cuda/record.h"
#include "features/growth/record.h"
#include "features/lifetimes/record.h"
#include "features/roles/record.h"
#include "record/blocks/blocks.h"
#include "record/blocks/mappings.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/recorder.h"

bool facts_begin_layer(struct thread *thread, const char *name, uintptr_t key) {
  bool is_outermost = tags_begin_layer(thread, name, key);
  if (is_outermost) roles_begin(PHASE_FORWARD);
  return is_outermost;
}

void facts_end_layer(struct thread *thread, uintptr_t key, bool is_outermost) {
  tags_end_layer(thread, key);
  if (!is_outermost) return;
  lifetimes_end_pass();
  roles_end(PHASE_FORWARD);
}

bool facts_model_exists(const char *library) { return roles_start(library); }

void facts_labels_will_come(void) {
  static const char no_library[] = "";
  if (UNLIKELY(!roles_are_followed()) && recorder_has(FEATURE_ROLES)) roles_start(no_library);
}

void facts_begin_inference(void) {
  facts_labels_will_come();
  facts_end_startup();
  roles_begin(PHASE_FORWARD);
}

void facts_end_inference(void) {
  roles_end(PHASE_FORWARD);
  if (roles_has_optimizer()) return;
  roles_all_are_labelled();
  if (!facts_step()) OBSERVERS_TELL(batch, );
}

void facts_begin_phase(enum phase phase) { roles_begin(phase); }

void facts_end_phase(enum phase phase) { roles_end(phase); }

void facts_set_evaluating(bool evaluates) { roles_set_evaluating(evaluates); }

static bool program_marks_startup(void) {
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    for (const struct row *row = space->rows; row; row = row->next_in_space)
      if (row->startup) return true;
  return LOAD(recorder.in_startup);
}

static void flag_rows_as_startup(void) {
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    for (struct row *row = space->rows; row; row = row->next_in_space) {
      if (row == space->overflow_row) continue;
      STORE(row->startup, true);
      __atomic_fetch_or(&row->record->flags, ROW_STARTUP, __ATOMIC_RELAXED);
    }
}

/* Rows are flagged as start-up only when start-up ends, so that a program which never runs a model
 * has no start-up rows. */
void facts_end_startup(void) {
  static bool is_over;
  if (LOAD(is_over) || __atomic_exchange_n(&is_over, true, __ATOMIC_RELAXED)) return;
  roles_end_startup();
  registry_lock();
  if (!LOAD(recorder.has_stepped) && !program_marks_startup()) flag_rows_as_startup();
  registry_unlock();
  thread_forget_shortcuts();
}

bool facts_step(void) { return recorder_step(STEP_OF_MODEL); }

void facts_begin_request(void) {
  facts_end_startup();
  recorder_claim_steps(STEP_OF_REQUEST);
}

void facts_end_request(struct thread *thread, struct op *route, int64_t duration_ns) {
  if (route) {
    tags_count_call(thread, route, (uint64_t)duration_ns);
    growth_note_request(route);
  }
  recorder_step(STEP_OF_REQUEST);
}

struct op *facts_route(struct thread *thread, const char *name) {
  return uses_find(&thread->tags.uses, NULL, ops_stated(TAG_ROUTE), name)->op;
}

struct op *facts_known_route(const struct thread *thread, const char *name) {
  const struct op_use *use = uses_search(&thread->tags.uses, NULL, name);
  return use ? use->op : NULL;
}

static bool label_in_table(uintptr_t address, enum role role, bool in_pools) {
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    bool is_pool = space->kind == SPACE_POOL || space->kind == SPACE_DEVICE_POOL;
    if (is_pool != in_pools || space->kind == SPACE_SAMPLED) continue;
    struct table_entry block =
        blocks_find(space, space->is_of_driver ? cuda_key_at(address) : address);
    if (!block.owner) continue;
    roles_label_new(block, role);
    return true;
  }
  return false;
}

static bool label_mapping(uintptr_t address, enum role role) {
  struct mapping_span span = mappings_find(address);
  if (!span.site || span.start != address) return false;
  if (span.kind == MAPPING_FILE) {
    roles_add_mapped(role, (int64_t)(span.end - span.start));
  } else if (span.kind != MAPPING_RESERVED) {
    roles_label_new((struct table_entry){address, span.end - span.start, span.site}, role);
  }
  return true;
}

/* A pool's first block starts where the range that it is carved from does, so pools come first. */
bool facts_block_role(uintptr_t address, enum role role) {
  return label_in_table(address, role, true) || roles_label_new_in_heap(address, role) ||
         label_in_table(address, role, false) || label_mapping(address, role);
}

void facts_mapped(enum role role, int64_t bytes) { roles_note_mapped(role, bytes); }

struct space *facts_pool(enum space_kind kind, const char *prefix, const char *name,
                         const struct space *outer) {
  struct space *space = space_named(kind, prefix, name);
  if (space && outer) space_set_inside(space, outer);
  return space;
}

void facts_pool_alloc(struct row *row, uintptr_t address, size_t bytes) {
  int64_t peak_before = LOAD(row->space->record->peak_bytes);
  blocks_add(row, address, bytes);
  roles_add_tensor(row, address, bytes, peak_before);
}
