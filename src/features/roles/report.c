/* Shares out each row's bytes at the peak among the roles, so that the roles add up to the rows.
 * The surest knowledge claims its part of a row first. */
#include "features/roles/report.h"

#include <string.h>

#include "base/number.h"
#include "base/options.h"
#include "features/roles/rules.h"
#include "features/stacks/model.h"
#include "report/model/section.h"
#include "report/model/sites.h"
#include "report/read/reader.h"

static struct role_bytes *bytes_of(const struct roles_reading *reading,
                                   const struct report_op *op) {
  return &reading->ops[op - reading->space->ops];
}

/* Gives `role` as much of `bytes` as is unclaimed, and returns that. */
static int64_t claim(const struct roles_reading *reading, const struct report_op *op,
                     enum role role, int64_t bytes) {
  struct role_bytes *split = bytes_of(reading, op);
  int64_t left = op->at_peak_bytes;
  for (size_t each = 0; each < ROLE_COUNT; each++) left -= split->of[each];
  int64_t taken = LESSER(not_below_zero(bytes), left);
  split->of[role] += taken;
  return taken;
}

static void add_forward_layer(struct arena *arena, struct report_op *op, const char *layer,
                              int64_t bytes) {
  size_t at = 0;
  while (at < op->forward_layer_count && strcmp(op->forward_layers[at].layer, layer) != 0) at++;
  if (at == op->forward_layer_count)
    ARENA_APPEND(arena, op->forward_layers, op->forward_layer_count)->layer = layer;
  op->forward_layers[at].at_peak_bytes += bytes;
}

static void claim_cells(const struct roles_reading *reading, bool age_is_guessed) {
  struct reader *reader = reading->reader;
  const struct report_space *space = reading->space;
  const struct capture_role_cell *cell;
  READER_EACH(reader, RECORD_ROLE_CELL, cell) {
    if (!reader_expect(reader, cell->row < reader->row_count && cell->role < ROLE_COUNT &&
                                   cell->forward_layer < reader->op_count))
      return;
    struct report_op *op = reader->rows[cell->row];
    if (!op || (bool)cell->age_is_guessed != age_is_guessed ||
        report_space_of(reader->process, op) != space)
      continue;
    bool saved = cell->seen_peak >= reading->recorded_peak_bytes;
    int64_t bytes = claim(reading, op, cell->role, saved ? cell->at_peak_bytes : cell->live_bytes);
    if (bytes && cell->forward_layer)
      add_forward_layer(reader->arena, op, reader->ops[cell->forward_layer].name, bytes);
  }
}

/* The purposes are those of cli/symbols/runtimes.c. */
static enum role role_of_site(const struct report_process *process, uint64_t site) {
  static const struct {
    const char *purpose;
    enum role role;
  } buffers[] = {{"weights", ROLE_WEIGHTS},
                 {"KV cache", ROLE_KV_CACHE},
                 {"compute buffers", ROLE_ACTIVATIONS},
                 {"logits", ROLE_ACTIVATIONS}};
  if (site & SITE_IMPORT) return ROLE_IMPORTS;
  const struct report_stack *stack = report_site_stack(process->modules, site);
  for (size_t i = 0; stack && stack->purpose && i < COUNT_OF(buffers); i++)
    if (strcmp(stack->purpose, buffers[i].purpose) == 0) return buffers[i].role;
  return ROLE_OTHER;
}

/* Returns whether a runtime's buffer was recognised. */
static bool claim_sites(const struct roles_reading *reading) {
  const struct report_sites *sites = reading->space->sites;
  bool recognised = false;
  for (size_t i = 0; sites && i < sites->count; i++) {
    const struct report_site *site = &sites->items[i];
    enum role role = role_of_site(reading->reader->process, site->key);
    if (role == ROLE_OTHER || !site->op) continue;
    recognised |= role != ROLE_IMPORTS;
    int64_t bytes = site->figures.at_peak_bytes;
    bytes -= claim(reading, site->op, role, bytes);
    /* The rest was followed, and got no role. */
    struct role_bytes *split = bytes_of(reading, site->op);
    bytes = LESSER(bytes, split->of[ROLE_OTHER]);
    split->of[ROLE_OTHER] -= bytes;
    split->of[role] += bytes;
  }
  return recognised;
}

/* What is left in an operator's row is small tensors, and the graph that ties tensors together. */
static enum role role_of_rest(const struct roles_reading *reading, struct report_path path) {
  if (!reading->record || !path.depth || !rules_is_operator(report_kind_at(path, path.depth - 1)))
    return ROLE_OTHER;
  struct role_verdict verdict = {0};
  for (size_t at = path.depth; at-- > 0;)
    rules_see_tag(&verdict, report_kind_at(path, at), path.names[at]);
  return verdict.role;
}

static int64_t mapped_bytes(const struct roles_reading *reading, enum role role) {
  if (reading->record) return not_below_zero(reading->record->mapped_bytes[role]);
  const struct report_modules *modules = reading->reader->process->modules;
  int64_t bytes = 0;
  if (role != ROLE_WEIGHTS || !modules || reading->space->source != SOURCE_MALLOC) return 0;
  for (size_t i = 0; i < modules->weights_file_count; i++)
    bytes = saturated_sum(bytes, modules->weights_files[i].mapped_bytes);
  return bytes;
}

static int by_bytes(const void *a, const void *b) {
  const struct report_role *first = a, *second = b;
  int order = COMPARE(second->at_peak_bytes, first->at_peak_bytes);
  return order ? order : COMPARE(second->mapped_bytes, first->mapped_bytes);
}

static int by_layer_bytes(const void *a, const void *b) {
  const struct report_forward_layer *first = a, *second = b;
  return COMPARE(second->at_peak_bytes, first->at_peak_bytes);
}

static void add_up(const struct roles_reading *reading) {
  struct arena *arena = reading->reader->arena;
  struct report_space *space = reading->space;
  space->roles = ARENA_NEW(arena, struct report_role, ROLE_COUNT);
  space->role_count = ROLE_COUNT;
  for (enum role role = 0; role < ROLE_COUNT; role++)
    space->roles[role] = (struct report_role){role, 0, mapped_bytes(reading, role)};
  for (struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    claim(reading, op, role_of_rest(reading, op->path), INT64_MAX);
    const int64_t *bytes = bytes_of(reading, op)->of;
    enum role largest = ROLE_OTHER;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
      int64_t *sum = &space->roles[role].at_peak_bytes;
      *sum = saturated_sum(*sum, bytes[role]);
      if (bytes[role] > bytes[largest]) largest = role;
    }
    if (op->at_peak_bytes) op->role = report_role_names[largest];
    arena_sort(arena, op->forward_layers, op->forward_layer_count, sizeof *op->forward_layers,
               by_layer_bytes);
  }
  arena_sort(arena, space->roles, ROLE_COUNT, sizeof *space->roles, by_bytes);
}

static const struct capture_role_space *find_record(struct reader *reader, size_t space) {
  const struct capture_role_space *record;
  READER_EACH(reader, RECORD_ROLE_SPACE, record) {
    if (record->space == space) break;
  }
  return record;
}

/* Threads may hold back enough to put the live bytes above the published peak, which is then now.
 */
static int64_t recorded_peak(struct reader *reader, size_t id) {
  const struct capture_space *record;
  size_t at = 0;
  READER_EACH(reader, RECORD_SPACE, record) {
    if (at++ == id) break;
  }
  return GREATER(record ? record->peak_bytes : 0, reader->process->spaces[id].live_bytes);
}

static void read_roles(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_phases *now = reader_next(reader, NULL, RECORD_PHASES, sizeof *now);
  if (process->disabled >> FEATURE_ROLES & 1) return;
  struct roles_reading *advised = NULL;
  for (size_t id = 0; id < process->space_count && !reader->damaged; id++) {
    struct report_space *space = &process->spaces[id];
    struct roles_reading *reading = ARENA_NEW(reader->arena, struct roles_reading, 1);
    *reading = (struct roles_reading){reader, space,
                                      ARENA_NEW(reader->arena, struct role_bytes, space->op_count)};
    if (now && (reading->record = find_record(reader, id))) {
      reading->now = now;
      reading->recorded_peak_bytes = recorded_peak(reader, id);
      claim_cells(reading, false);
      claim_cells(reading, true);
    }
    bool recognised = claim_sites(reading);
    bool has_imports = process->python && space->source == SOURCE_MALLOC;
    if (!reading->record && !recognised && !has_imports) continue;
    add_up(reading);
    if (!reading->record) continue;
    roles_read_time(reading);
    /* A model on a GPU is short of that memory, however large the heap is. */
    if (!advised || advised->space->kind == SPACE_HOST ||
        (space->kind != SPACE_HOST && space->peak_bytes > advised->space->peak_bytes))
      advised = report_holds_a_model(space) ? reading : advised;
  }
  if (advised && !reader->damaged) roles_advise(advised);
}

const struct report_section roles_section = {.read = read_roles,
                                             .space_fields = &roles_space_table,
                                             .op_fields = &roles_op_table,
                                             .space_text = roles_write_text,
                                             .is_on_screen = true};
