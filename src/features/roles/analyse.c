/* Shares out each row's bytes at the peak among the roles, so that the roles add up to the rows.
 * The surest knowledge claims its part of a row first. */
#include <string.h>

#include "base/options.h"
#include "features/budget/model.h"
#include "features/roles/analyse_time.h"
#include "features/roles/model.h"
#include "features/roles/paths.h"
#include "features/roles/section.h"
#include "features/stacks/model.h"
#include "report/model/sites.h"

struct role_bytes {
  int64_t of[ROLE_COUNT];
};

/* The claims on one space. */
struct claims {
  const struct analysis *analysis;
  struct report_space *space;
  struct role_bytes *ops; /* in the order of the space's ops */
};

static struct role_bytes *bytes_of(const struct claims *claims, const struct report_op *op) {
  return &claims->ops[op - claims->space->ops];
}

/* Gives `role` as much of `bytes` as is unclaimed, and returns that. */
static int64_t claim(const struct claims *claims, const struct report_op *op, enum role role,
                     int64_t bytes) {
  struct role_bytes *split = bytes_of(claims, op);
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

static void claim_cells(const struct claims *claims, bool age_is_guessed) {
  const struct report_followed *followed = claims->space->followed;
  for (size_t i = 0; followed && i < followed->cell_count; i++) {
    const struct report_role_cell *cell = &followed->cells[i];
    if (cell->age_is_guessed != age_is_guessed) continue;
    int64_t bytes = claim(claims, cell->op, cell->role, cell->at_peak_bytes);
    if (bytes && cell->forward_layer)
      add_forward_layer(claims->analysis->arena, cell->op, cell->forward_layer, bytes);
  }
}

static enum role role_of_site(const struct report_process *process, uint64_t site) {
  if (site & SITE_IMPORT) return ROLE_IMPORTS;
  const struct report_stack *stack = report_site_stack(process->modules, site);
  return stack ? stack->role : ROLE_OTHER;
}

/* Returns whether a runtime's buffer was recognised. */
static bool claim_sites(const struct claims *claims) {
  const struct report_sites *sites = claims->space->sites;
  bool recognised = false;
  for (size_t i = 0; sites && i < sites->count; i++) {
    const struct report_site *site = &sites->items[i];
    enum role role = role_of_site(claims->analysis->process, site->key);
    if (role == ROLE_OTHER || !site->op) continue;
    recognised |= role != ROLE_IMPORTS;
    int64_t bytes = site->figures.at_peak_bytes;
    bytes -= claim(claims, site->op, role, bytes);
    /* The rest was followed, and got no role. */
    struct role_bytes *split = bytes_of(claims, site->op);
    bytes = LESSER(bytes, split->of[ROLE_OTHER]);
    split->of[ROLE_OTHER] -= bytes;
    split->of[role] += bytes;
  }
  return recognised;
}

/* What is left in an operator's row is small tensors, and the graph that ties tensors together.
 * Where operators were not followed, their layer's row has those. */
static enum role role_of_rest(const struct claims *claims, struct report_path path) {
  if (!claims->space->followed || !path.depth || !path.roles) return ROLE_OTHER;
  enum tag_kind kind = report_kind_at(path, path.depth - 1);
  bool stands_for_operators = kind == TAG_LAYER && report_unnamed_passes(claims->analysis->process);
  if (!tag_is_operator(kind) && !stands_for_operators) return ROLE_OTHER;
  struct role_verdict verdict = {0};
  for (size_t at = path.depth; at-- > 0;)
    roles_see_tag(&verdict, report_kind_at(path, at), path.roles[at]);
  /* State is labelled however small it is, so what is left only describes those tensors. */
  return verdict.role == ROLE_OPTIMIZER_STATE ? ROLE_TEMPORARIES : verdict.role;
}

static int64_t mapped_bytes(const struct claims *claims, enum role role) {
  const struct report_followed *followed = claims->space->followed;
  if (followed) return not_below_zero(followed->record.mapped_bytes[role]);
  const struct report_modules *modules = claims->analysis->process->modules;
  int64_t bytes = 0;
  if (role != ROLE_WEIGHTS || !modules || !claims->analysis->process->weights_stay_mapped ||
      claims->space->source != SOURCE_MALLOC)
    return 0;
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

/* A site whose stack tells no role has the one that holds most of its op, if that was followed. */
static void add_untouched(const struct claims *claims) {
  struct report_space *space = claims->space;
  for (size_t i = 0; space->sites && i < space->sites->count; i++) {
    const struct report_site *site = &space->sites->items[i];
    if (site->figures.untouched_bytes <= 0 || !site->op) continue;
    enum role role = role_of_site(claims->analysis->process, site->key);
    const int64_t *bytes = bytes_of(claims, site->op)->of;
    if (role == ROLE_OTHER && space->followed)
      for (enum role each = 0; each < ROLE_COUNT; each++)
        if (bytes[each] > bytes[role]) role = each;
    struct report_role *sum = &space->roles[role];
    sum->untouched_bytes +=
        LESSER(site->figures.untouched_bytes, sum->at_peak_bytes - sum->untouched_bytes);
  }
}

static void add_up(const struct claims *claims) {
  struct arena *arena = claims->analysis->arena;
  struct report_space *space = claims->space;
  space->roles = ARENA_NEW(arena, struct report_role, ROLE_COUNT);
  space->role_count = ROLE_COUNT;
  for (enum role role = 0; role < ROLE_COUNT; role++)
    space->roles[role] = (struct report_role){role, 0, mapped_bytes(claims, role)};
  for (struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    claim(claims, op, role_of_rest(claims, op->path), INT64_MAX);
    const int64_t *bytes = bytes_of(claims, op)->of;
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
  add_untouched(claims);
  arena_sort(arena, space->roles, ROLE_COUNT, sizeof *space->roles, by_bytes);
}

void roles_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  if (process->disabled >> FEATURE_ROLES & 1) return;
  for (size_t id = 0; id < process->space_count; id++) {
    struct report_space *space = &process->spaces[id];
    struct claims claims = {analysis, space,
                            ARENA_NEW(analysis->arena, struct role_bytes, space->op_count)};
    claim_cells(&claims, false);
    claim_cells(&claims, true);
    bool recognised = claim_sites(&claims);
    bool has_imports = process->python && space->source == SOURCE_MALLOC;
    if (!space->followed && !recognised && !has_imports) continue;
    add_up(&claims);
    if (!space->followed) continue;
    roles_analyse_time(analysis, space);
  }
  const struct report_space *space = report_model_space(process);
  if (space && space->peak_in->phase == PHASE_OPTIMIZER)
    report_note(analysis->arena, process, "peak_in_optimizer",
                "%s peaks in the optimizer, when the activations are gone. Checkpointing or a "
                "smaller batch would not lower that.",
                space->kind == SPACE_HOST ? "The heap" : space->name);
}
