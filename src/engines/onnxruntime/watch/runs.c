/* The making of a session, and its runs. */
#include <string.h>

#include "capture/site.h"
#include "engines/onnxruntime/watch/arena.h"
#include "engines/onnxruntime/watch/onnxruntime.h"
#include "facts/facts.h"
#include "record/blocks/mappings.h"
#include "record/ledger/space.h"

THREAD_LOCAL struct ort_local ort_local;

static const char SESSION[] = "onnxruntime session";

void ort_begin_load(struct thread *thread) {
  if (ort_local.load_count++) return;
  facts_labels_will_come();
  facts_begin_tag(thread, TAG_USER, 0, SESSION, (uintptr_t)&ort_local.load_count);
}

static void add_if_loaded(uint64_t site, size_t bytes, void *sum) {
  const struct row *row = site ? space_row_by_id(site_row(site)) : NULL;
  if (row && strcmp(row->op->name, SESSION) == 0) *(int64_t *)sum += (int64_t)bytes;
}

/* What a session has mapped, and still maps when it is ready, is its external weights. */
void ort_end_load(struct thread *thread) {
  if (!ort_local.load_count || --ort_local.load_count) return;
  ort_settle_request(thread);
  facts_end_tag(thread, (uintptr_t)&ort_local.load_count);
  int64_t mapped_bytes = 0;
  if (mappings_exist()) mappings_each(MAPPING_FILE, add_if_loaded, &mapped_bytes);
  if (mapped_bytes) facts_mapped(ROLE_WEIGHTS, mapped_bytes);
}

/* A custom operator may run another session, which is then a part of the outer run. */
void ort_begin_run(void) {
  if (ort_local.run_count++) return;
  ort_local.awaits_first_node = true;
  facts_begin_inference();
}

void ort_end_run(struct thread *thread) {
  if (!ort_local.run_count || --ort_local.run_count) return;
  ort_settle_request(thread);
  ort_close_nodes(thread, UINTPTR_MAX);
  if (ort_local.has_pattern) ort_arena_end_pattern();
  ort_local.has_pattern = ort_local.awaits_first_node = false;
  facts_end_inference();
}
