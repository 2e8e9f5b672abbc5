/* The knobs that change what autograd keeps. */
#include <string.h>

#include "base/buffer.h"
#include "engines/torch/knobs/analyse_scene.h"
#include "features/roles/model.h"

enum { MAX_PERIOD = 64, MIN_PERIODS = 3 };

static bool is_activation(const struct report_life *life) {
  return life->role == ROLE_ACTIVATIONS && life->phase == PHASE_FORWARD;
}

static uint64_t last_use(const struct report_life *life) { return GREATER(life->used, life->born); }

static void free_after_use(const struct scene *scene, struct life_knob *knob,
                           const struct report_life *life) {
  life_knob_edit(scene->arena, knob, life)->freed = LESSER(last_use(life), life->freed);
}

static bool has_size_of_stray(const struct life_knob *knob, size_t count, int64_t bytes) {
  for (size_t i = 0; i < count; i++)
    if (knob->edits[i].life->bytes == bytes) return true;
  return false;
}

/* The blocks with `flag` need no graph, so only those stay that the rest of the program takes.
 * Their part of the backward pass goes too: what derives from them, or follows the trained part. */
static void drop_untrained(const struct scene *scene, struct life_knob *knob, enum life_flag flag) {
  LIVES_EACH(scene->log, life) {
    if (!(life->flags & LIFE_STRAY)) continue;
    /* Something other than an optimizer uses it, such as a copy to weights of more precision. */
    if (life->flags & LIFE_READ_ELSEWHERE) {
      knob->edit_count = 0;
      return;
    }
    life_knob_edit(scene->arena, knob, life)->scale = 0;
  }
  size_t stray_count = knob->edit_count;
  bool *goes = ARENA_NEW(scene->arena, bool, scene->log->life_count);
  uint64_t trained_until = 0;
  bool has_untrained = false;
  LIVES_EACH(scene->log, life) {
    bool *its = &goes[life - scene->log->lives];
    if (is_activation(life)) {
      *its = life->flags & flag && !(life->flags & LIFE_HANDED_ON);
      if (*its) free_after_use(scene, knob, life);
      has_untrained |= *its && life->needed;
      if (!(life->flags & flag) && life->needed) trained_until = GREATER(trained_until, life->read);
    } else if (life->role == ROLE_TEMPORARIES && life->phase == PHASE_BACKWARD) {
      for (size_t i = 0; i < LIFE_SOURCES; i++)
        *its |= life->sources[i] && goes[life->sources[i] - scene->log->lives];
      if (*its || (has_untrained && trained_until && life->born > trained_until) ||
          has_size_of_stray(knob, stray_count, life->bytes))
        life_knob_edit(scene->arena, knob, life)->scale = 0;
    }
  }
}

struct life_knob knob_no_grad(const struct scene *scene) {
  struct life_knob knob = {"no_grad", .remedy = "Run it under torch.no_grad()."};
  const struct report_life *example = NULL;
  if (scene->space->followed->graph_was_unused) {
    LIVES_EACH(scene->log, life) {
      if (is_activation(life) && !life->needed && life->freed_phase != PHASE_BACKWARD)
        free_after_use(scene, &knob, life);
    }
    knob.finding = arena_printf(
        scene->arena, "The model kept %s of activations for a backward pass that never came.",
        scene_held_by(scene, &knob));
    return knob;
  }
  LIVES_EACH(scene->log, life) {
    if (!example && life->flags & LIFE_PASS_UNTRAINED && is_activation(life)) example = life;
  }
  if (!example || !example->op->path.depth) return knob;
  drop_untrained(scene, &knob, LIFE_PASS_UNTRAINED);
  const char *model = scene_layer_of(example) ? scene_layer_of(example) : "A model";
  knob.finding =
      arena_printf(scene->arena, "%.*s%s builds a graph, but no optimizer has any of its weights.",
                   (int)strcspn(model, "."), model, scene_place_of(scene, example));
  return knob;
}

struct life_knob knob_freeze_weights(const struct scene *scene) {
  struct life_knob knob = {"freeze_weights", .remedy = "Call requires_grad_(False) on them."};
  drop_untrained(scene, &knob, LIFE_UNTRAINED);
  const char *name = knob.edit_count ? knob.edits->life->name : NULL;
  bool is_gradient = name && knob.edits->life->flags & LIFE_STRAY && strrchr(name, '.');
  knob.finding = arena_printf(scene->arena, "Weights%s get gradients, but are in no optimizer.",
                              is_gradient ? arena_printf(scene->arena, " such as %.*s",
                                                         (int)(strrchr(name, '.') - name), name)
                                          : "");
  return knob;
}

/* The length of "model.layers.7" in "model.layers.7.mlp", up to its number `depth`, or 0. */
static size_t block_name_length(const char *layer, size_t depth) {
  for (const char *dot = layer ? strchr(layer, '.') : NULL; dot; dot = strchr(dot + 1, '.'))
    if (report_is_index(dot + 1) && !--depth)
      return (size_t)(dot + 1 - layer) + strcspn(dot + 1, ".");
  return 0;
}

/* The activations of one call of a block. */
struct call {
  struct member {
    const struct report_life *life;
  } * members;
  size_t count;
  uint64_t end;                     /* the moment of the next birth */
  const struct report_life *output; /* where reads do not tell */
};

/* A run that was cut short has no backward pass to show what was saved for it. */
static bool is_saved(const struct scene *scene, const struct report_life *life) {
  const struct report_life *last = &scene->log->lives[scene->log->life_count - 1];
  if (life->freed != LIFE_NEVER && life->freed_phase == PHASE_BACKWARD) return true;
  bool was_cut = scene->space->failures || scene->process->state != STATE_EXITED;
  return was_cut && life->freed >= scene->high_moment &&
         life_round_at(scene->log, life->born) == life_round_at(scene->log, last->born);
}

static bool is_output(const struct call *call, const struct report_life *life) {
  return life->used >= call->end || life == call->output;
}

/* What a block saved is made again when its backward pass begins. Its input is kept instead. */
static void recompute(const struct scene *scene, struct life_knob *knob, const struct call *call,
                      const struct call *before) {
  uint64_t again = LIFE_NEVER, done = 0;
  for (const struct member *at = call->members; at < call->members + call->count; at++) {
    const struct report_life *life = at->life;
    if (!is_saved(scene, life)) continue;
    /* The last read of its output in the backward pass is the block's first, or just before it. */
    if (is_output(call, life)) {
      if (life->needed) again = LESSER(again, life->read - 1);
      continue;
    }
    if (life->freed_phase == PHASE_BACKWARD)
      again = LESSER(again, life->needed ? life->needed : life->freed - 1);
    done = GREATER(done, life->freed);
  }
  for (const struct member *at = call->members; at < call->members + call->count; at++) {
    if (!is_saved(scene, at->life) || is_output(call, at->life)) continue;
    struct life_edit *edit = life_knob_edit(scene->arena, knob, at->life);
    edit->after = last_use(at->life);
    edit->until = again == LIFE_NEVER ? again : again + 1;
    edit->meanwhile = 0;
  }
  for (size_t i = 0; before && i < before->count; i++) {
    const struct report_life *life = before->members[i].life;
    if (is_output(before, life) && life->freed >= call->members->life->born && life->freed < done)
      life_knob_edit(scene->arena, knob, life)->freed = done;
  }
}

/* A single operator, such as a model's head, has nothing inside it to make again. */
static bool has_parts(const struct call *call) {
  struct report_path first = report_without_helpers(call->members->life->op->path);
  for (size_t i = 1; i < call->count; i++) {
    struct report_path path = report_without_helpers(call->members[i].life->op->path);
    for (size_t at = 0; at < LESSER(path.depth, first.depth); at++)
      if (strcmp(path.names[at], first.names[at]) != 0) return true;
  }
  return false;
}

static struct call *calls_of_blocks(const struct scene *scene, size_t depth, size_t *count) {
  struct call *calls = NULL;
  const char *open = NULL;
  size_t open_length = 0;
  LIVES_EACH(scene->log, life) {
    if (life->role == ROLE_OTHER || !life_round_at(scene->log, life->born)) continue;
    const char *layer = scene_layer_of(life);
    size_t length = is_activation(life) ? block_name_length(layer, depth) : 0;
    if (open && (length != open_length || strncmp(layer, open, length) != 0)) {
      calls[*count - 1].end = life->born;
      open = NULL;
    }
    if (!length) continue;
    if (!open) ARENA_APPEND(scene->arena, calls, *count)->end = LIFE_NEVER;
    open = layer;
    open_length = length;
    struct call *call = &calls[*count - 1];
    ARENA_APPEND(scene->arena, call->members, call->count)->life = life;
    call->output = life->used ? NULL : life;
  }
  return calls;
}

static size_t count_at_peak(const struct scene *scene, const struct call *call) {
  return call->members->life->born >= scene->pass_first &&
         call->members->life->born <= scene->pass_last;
}

static void recompute_blocks(const struct scene *scene, struct life_knob *knob, size_t depth) {
  size_t count = 0, block_count = 0;
  const struct call *calls = calls_of_blocks(scene, depth, &count);
  const char *example = NULL;
  for (size_t i = 0; i < count; i++) {
    if (!has_parts(&calls[i])) continue;
    size_t edit_count = knob->edit_count;
    recompute(scene, knob, &calls[i], i ? &calls[i - 1] : NULL);
    if (knob->edit_count == edit_count) continue;
    block_count += count_at_peak(scene, &calls[i]);
    example = scene_layer_of(calls[i].members->life);
  }
  if (block_count < 2) knob->edit_count = 0;
  if (!knob->edit_count) return;
  example = arena_printf(scene->arena, "%.*s", (int)block_name_length(example, depth), example);
  knob->finding = arena_printf(scene->arena, "%zu blocks such as %s keep %s for the backward pass.",
                               block_count, example, scene_held_by(scene, knob));
}

/* The shortest stretch of sizes that most of the sequence repeats, or 0. */
static size_t period_of(const struct call *all) {
  for (size_t period = 1; period <= LESSER(all->count / MIN_PERIODS, MAX_PERIOD); period++) {
    size_t same = 0;
    for (size_t i = period; i < all->count; i++)
      same += all->members[i].life->bytes == all->members[i - period].life->bytes;
    if (same * 5 >= (all->count - period) * 4) return period;
  }
  return 0;
}

/* Its reads and frees do not show when a block's backward pass begins, since it reuses its buffers.
 * So the last block stands for whichever is being made again, until the first is done. */
static void keep_one_block(const struct scene *scene, struct life_knob *knob,
                           const struct call *all, size_t period) {
  const struct member *usual = all->members + period; /* the first may begin with other work */
  size_t output = 0, last = (all->count / period - 1) * period;
  for (size_t i = 0; i < period; i++)
    if (usual[i].life->bytes < usual[output].life->bytes) output = i;
  uint64_t done = all->members->life->freed;
  for (size_t i = 0; i < all->count; i++) {
    const struct report_life *life = all->members[i].life;
    if (i % period == output || life->bytes != usual[i % period].life->bytes) continue;
    size_t first = i - i % period;
    uint64_t made = all->members[LESSER(first + period, all->count) - 1].life->born;
    life_knob_edit(scene->arena, knob, life)->freed =
        first == last ? GREATER(done, life->freed) : LESSER(made, life->freed);
  }
}

/* Compiled code calls no layers, so its blocks are known only by the rhythm of what it saves. The
 * smallest tensor of each is taken for its output. Tensors of one size show no blocks, and are what
 * checkpointed blocks keep. Otherwise the best cut is into as many runs as each has tensors. */
static void recompute_compiled(const struct scene *scene, struct life_knob *knob) {
  for (size_t i = 0; i < scene->log->round_count; i++) {
    struct call all = {0};
    LIVES_EACH(scene->log, life) {
      if (life_round_at(scene->log, life->born) == &scene->log->rounds[i] && is_activation(life) &&
          is_saved(scene, life) && OP_HAS(life, "CompiledFunction"))
        ARENA_APPEND(scene->arena, all.members, all.count)->life = life;
    }
    size_t period = period_of(&all);
    if (!all.members || !period) continue;
    if (period == 1) {
      size_t runs = 1;
      while (runs * (runs + 1) < all.count) runs++;
      if (runs < MIN_PERIODS || scene_has_option(scene, "compiled_checkpoint")) continue;
      period = all.count / runs;
      knob->remedy = arena_printf(
          scene->arena,
          "Split them into %zu equal runs, and call each through torch.utils.checkpoint.", runs);
    }
    keep_one_block(scene, knob, &all, period);
  }
  knob->is_estimate = true;
  knob->finding = arena_printf(scene->arena,
                               "Compiled code keeps %s for the backward pass, in repeated blocks.",
                               scene_held_by(scene, knob));
}

static const char *checkpointing_remedy(const struct scene *scene) {
  bool has_method = scene_has_option(scene, "gradient_checkpointing_enable");
  bool is_renamed = scene_has_option(scene, "activation_checkpointing_enable");
  if (!has_method && !is_renamed) return "Call each through torch.utils.checkpoint.";
  if (scene->driver == DRIVER_TRAINER)
    return scene_has_option(scene, "activation_checkpointing")
               ? "Set activation_checkpointing=True."
               : "Set gradient_checkpointing=True.";
  return is_renamed ? "Call the model's activation_checkpointing_enable()."
                    : "Call the model's gradient_checkpointing_enable().";
}

struct life_knob knob_checkpointing(const struct scene *scene) {
  struct life_knob knob = {"checkpointing", NULL, checkpointing_remedy(scene), COST_RECOMPUTING};
  if (!scene->trains || scene->space->followed->graph_was_unused) return knob;
  LIVES_EACH(scene->log, life) {
    /* It is on already. */
    if (life->phase == PHASE_BACKWARD && block_name_length(scene_layer_of(life), 1)) return knob;
  }
  /* The blocks may lie within the first part of a Sequential. */
  for (size_t depth = 1; depth <= 2 && !knob.edit_count; depth++)
    recompute_blocks(scene, &knob, depth);
  if (!knob.edit_count) recompute_compiled(scene, &knob);
  return knob;
}
