/* The knob for autocast. Its rules are played over the logged flow of tensors: products come out
 * narrow, losses and a few others wide, and the rest take after their inputs. A product casts each
 * wide input, and keeps the cast for the backward pass in place of that input. */
#include <string.h>

#include "base/buffer.h"
#include "capture/site.h"
#include "engines/torch/knobs/analyse_scene.h"

/* What becomes of one block. */
struct fate {
  bool is_narrow;
  bool is_saved_wide; /* by an operator that is no product */
  bool is_widened;    /* it is narrow, and a wide operator keeps a cast of it */
  unsigned casts;
  const struct report_life *last_caster;
  uint64_t pass_end; /* the last birth in the backward pass that follows it */
};

static bool stays_wide(const struct scene *scene, const struct report_life *life) {
  if (life_is_of_loss(life) || strcasestr(life_maker(life), "loss")) return true;
  return scene->space->kind != SPACE_HOST &&
         MADE_BY(life, "layer_norm", "group_norm", "softmax", "softplus", "pow", "square", "exp",
                 "log", "sum", "cumsum", "rsqrt", "upsample*");
}

static bool is_float(const struct report_life *life) {
  return life && life->dtype && strcmp(life->dtype, "float32") == 0;
}

/* A gradient has the type of the activation that it is for. */
static bool takes_narrow_inputs(const struct scene *scene, const struct fate *fates,
                                const struct report_life *life) {
  size_t wide_count = 0, narrow_count = 0, narrow_gradients = 0;
  for (size_t i = 0; i < LIFE_SOURCES; i++) {
    const struct report_life *source = life->sources[i];
    if (!is_float(source)) continue;
    bool is_narrow = fates[source - scene->log->lives].is_narrow;
    if (source->role == ROLE_TEMPORARIES) {
      narrow_gradients += is_narrow;
    } else {
      ++*(is_narrow ? &narrow_count : &wide_count);
    }
  }
  return !wide_count && (narrow_count || narrow_gradients);
}

/* One call may make several blocks. */
static bool is_same_call(const struct report_life *first, const struct report_life *second) {
  return first && first + 1 == second && site_python(first->site) == site_python(second->site) &&
         scene_layer_of(first) == scene_layer_of(second) && life_maker(first) == life_maker(second);
}

/* The casts that a product makes of weights and data last until its backward pass. */
static uint64_t end_of_casts(const struct report_life *product, uint64_t pass_end) {
  for (size_t i = 0; i < LIFE_SOURCES; i++) {
    const struct report_life *source = product->sources[i];
    if (source && life_is_of_passes(source) && source->needed)
      return LESSER(source->freed, pass_end);
  }
  return pass_end;
}

static void follow_inputs(const struct scene *scene, struct life_knob *knob, struct fate *fates,
                          const struct report_life *life) {
  bool casts = life_is_product(life);
  for (size_t i = 0; i < LIFE_SOURCES; i++) {
    const struct report_life *source = life->sources[i];
    struct fate *fate = is_float(source) ? &fates[source - scene->log->lives] : NULL;
    if (fate && fate->is_narrow)
      fate->is_widened |=
          stays_wide(scene, life) &&
          MADE_BY(life, "layer_norm", "group_norm", "softplus", "pow", "square", "log", "mse_loss");
    if (!fate || fate->is_narrow) continue;
    fate->is_saved_wide |=
        !casts && !MADE_BY(life, "add", "sub", "dropout", "cat", "contiguous", "reshape");
    bool is_counted = is_same_call(fate->last_caster, life);
    if (casts) fate->last_caster = life;
    if (!casts || is_counted) continue;
    fate->casts++;
    if (!life_is_of_passes(source))
      *ARENA_APPEND(scene->arena, knob->extras, knob->extra_count) = (struct life_extra){
          life->born, end_of_casts(life, fates[life - scene->log->lives].pass_end),
          source->bytes / 2};
  }
}

static void find_pass_ends(const struct report_life_log *log, struct fate *fates) {
  uint64_t end = LIFE_NEVER;
  bool is_in_backward = false;
  for (size_t i = log->life_count; i-- > 0;) {
    enum phase phase = log->lives[i].phase;
    if (phase == PHASE_BACKWARD && !is_in_backward) end = log->lives[i].born;
    is_in_backward = phase == PHASE_BACKWARD;
    fates[i].pass_end = end;
  }
}

struct life_knob knob_precision(const struct scene *scene) {
  const char *remedy = scene->driver == DRIVER_TRAINER ? "Set bf16=True."
                       : scene->driver == DRIVER_LIGHTNING
                           ? "Give the Trainer precision=\"bf16-mixed\"."
                           : "Run the forward pass under torch.autocast with dtype=torch.bfloat16.";
  struct life_knob knob = {"precision", NULL, remedy, COST_PRECISION, true};
  const struct report_life_log *log = scene->log;
  if (!scene->trains) return knob;
  struct fate *fates = ARENA_NEW(scene->arena, struct fate, log->life_count);
  find_pass_ends(log, fates);
  LIVES_EACH(log, life) {
    if (!life_is_of_passes(life)) continue;
    if (life->dtype && strstr(life->dtype, "float16")) return (struct life_knob){0}; /* it is on */
    if (life->role == ROLE_ACTIVATIONS) follow_inputs(scene, &knob, fates, life);
    fates[life - log->lives].is_narrow =
        (is_float(life) || !life->dtype) && !stays_wide(scene, life) &&
        (life_is_product(life) || takes_narrow_inputs(scene, fates, life));
  }
  LIVES_EACH(log, life) {
    const struct fate *fate = &fates[life - log->lives];
    if (fate->is_narrow && !(fate->is_widened && life->needed))
      life_knob_edit(scene->arena, &knob, life)->scale = 0.5;
    if (!fate->casts || !life_is_of_passes(life) || !life->needed) continue;
    /* These keep their own output. */
    bool stays = fate->is_saved_wide || MADE_BY(life, "relu", "softmax", "sigmoid", "tanh", "exp");
    struct life_edit *edit = life_knob_edit(scene->arena, &knob, life);
    edit->after = life->used;
    edit->until = LIFE_NEVER;
    edit->meanwhile = 0.5 * fate->casts + stays;
  }
  knob.finding =
      arena_printf(scene->arena, "The passes hold %s in float32.", scene_held_by(scene, &knob));
  return knob;
}
