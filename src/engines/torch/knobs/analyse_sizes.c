/* The knobs that make tensors smaller, or spare them. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "engines/torch/knobs/analyse_scene.h"
#include "features/roles/model.h"

enum {
  LOSS_CHUNKS = 16,
  SIZE_SLACK_PART = 16, /* tensors of one kind differ by a row or two, and by rounding */
  FIRST_FUSED_CPU_MINOR = 4,
  FIRST_ADAFACTOR_MINOR = 5,
};

static void scale(const struct scene *scene, struct life_knob *knob, const struct report_life *life,
                  double factor) {
  life_knob_edit(scene->arena, knob, life)->scale = factor;
}

static bool is_of_step(const struct report_life *life) {
  return life->phase == PHASE_OPTIMIZER && life->role == ROLE_TEMPORARIES;
}

struct life_knob knob_fused_optimizer(const struct scene *scene) {
  struct life_knob knob = {"fused_optimizer", .remedy = scene->driver == DRIVER_TRAINER
                                                            ? "Set optim=\"adamw_torch_fused\"."
                                                            : "Pass it fused=True."};
  if (scene->space->kind == SPACE_HOST && scene->minor < FIRST_FUSED_CPU_MINOR) return knob;
  LIVES_EACH(scene->log, life) {
    if (is_of_step(life) && OP_HAS(life, "#Adam.step", "#AdamW.step", "#SGD.step"))
      scale(scene, &knob, life, 0);
  }
  knob.finding = arena_printf(scene->arena, "The optimizer's step makes %s of temporaries.",
                              scene_held_by(scene, &knob));
  return knob;
}

struct life_knob knob_optimizer_state(const struct scene *scene) {
  struct life_knob knob = {"optimizer_state", NULL,
                           scene->driver == DRIVER_TRAINER
                               ? "Set optim=\"adafactor\" or \"sgd\", which keep next to none."
                           : scene->minor >= FIRST_ADAFACTOR_MINOR
                               ? "Use torch.optim.Adafactor or plain SGD, which keep next to none."
                               : "Use plain SGD, which keeps none.",
                           COST_OPTIMIZER};
  LIVES_EACH(scene->log, life) {
    if (life->role == ROLE_OPTIMIZER_STATE) scale(scene, &knob, life, 0);
  }
  if (!knob.edit_count) return knob;
  knob.finding =
      arena_printf(scene->arena, "The optimizer's state holds %s.", scene_held_by(scene, &knob));
  LIVES_EACH(scene->log, life) {
    if (is_of_step(life)) scale(scene, &knob, life, 0);
  }
  return knob;
}

static int by_value(const void *a, const void *b) {
  return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The number of elements, or 0. */
static int64_t elements_of(const struct report_life *life) {
  uint64_t count = life->shape.rank > 0;
  for (size_t i = 0; i < life->shape.rank; i++) count *= (uint64_t)life->shape.sizes[i];
  return (int64_t)(count & INT64_MAX);
}

/* The same for a tensor and its transpose. */
static int64_t outline_of(const struct report_life *life) {
  uint64_t sum = 0;
  for (size_t i = 0; i < life->shape.rank; i++) sum += (uint64_t)life->shape.sizes[i];
  return (int64_t)((uint64_t)elements_of(life) * 0x100000001B3 + sum);
}

/* The second part of a batch finds the gradients of the first, and adds its own to them. Tensors in
 * a weight's shape, such as its casts, do not follow the batch. */
struct life_knob knob_accumulate(const struct scene *scene, unsigned parts) {
  const char *remedy =
      scene->driver == DRIVER_TRAINER
          ? arena_printf(scene->arena,
                         "Divide per_device_train_batch_size by %u, and multiply "
                         "gradient_accumulation_steps by %u.",
                         parts, parts)
      : scene->driver == DRIVER_LIGHTNING
          ? arena_printf(scene->arena,
                         "Divide the batch size by %u, and multiply accumulate_grad_batches by %u.",
                         parts, parts)
          : arena_printf(scene->arena,
                         "Run each batch in %u parts, and accumulate their gradients.", parts);
  struct life_knob knob = {"accumulate", NULL, remedy, COST_BATCHES + __builtin_ctz(parts / 2),
                           .goes_further = parts > 2};
  const struct capture_step_peaks *steps = scene->log->steps;
  if (!scene->trains || !steps || scene->space->followed->graph_was_unused) return knob;
  const struct life_shape *input =
      steps->open.high_bytes > steps->highest.high_bytes && steps->open.inputs->rank
          ? steps->open.inputs
          : steps->highest.inputs;
  if (input->rank ? input->sizes[0] < parts : parts > 2) return knob;
  int64_t *outlines = NULL;
  size_t count = 0;
  LIVES_EACH(scene->log, life) {
    if (life->role == ROLE_WEIGHTS && life->shape.rank)
      *ARENA_APPEND(scene->arena, outlines, count) = outline_of(life);
  }
  arena_sort(scene->arena, outlines, count, sizeof *outlines, by_value);
  LIVES_EACH(scene->log, life) {
    int64_t outline = outline_of(life);
    if (life_is_of_passes(life) &&
        !(count && bsearch(&outline, outlines, count, sizeof outline, by_value)))
      scale(scene, &knob, life, 1.0 / parts);
  }
  if (!knob.edit_count) return knob;
  knob.finding =
      arena_printf(scene->arena, "%s grows with the batch.", scene_held_by(scene, &knob));
  LIVES_EACH(scene->log, life) {
    const struct capture_round *round = life_round_at(scene->log, life->born);
    if (life->role != ROLE_GRADIENTS || !round) continue;
    /* Those of the step before are gone by the second part, wherever zero_grad comes. */
    uint64_t freed = life->freed == LIFE_NEVER ? life->freed : LESSER(life->freed, round->last);
    *life_knob_edit(scene->arena, &knob, life) =
        (struct life_edit){life, round->first, freed, life->born - 1, life->born + 1, 1, 2};
  }
  return knob;
}

/* Whether it has the elements of `model`, in the same type or in a narrower one. */
static bool is_like(const struct report_life *life, const struct report_life *model) {
  int64_t elements = elements_of(model);
  if (life->shape.rank && elements)
    return llabs(elements_of(life) - elements) <= elements / SIZE_SLACK_PART &&
           life->shape.sizes[life->shape.rank - 1] == model->shape.sizes[model->shape.rank - 1];
  return llabs(life->bytes - model->bytes) <= model->bytes / SIZE_SLACK_PART ||
         llabs(2 * life->bytes - model->bytes) <= model->bytes / SIZE_SLACK_PART;
}

struct sites {
  uint64_t *items;
  size_t count;
};

static bool has_site(const struct sites *sites, const struct report_life *life) {
  for (size_t i = 0; i < sites->count; i++)
    if (sites->items[i] == life->site) return true;
  return false;
}

static void add_site(const struct scene *scene, struct sites *sites,
                     const struct report_life *life) {
  if (!has_site(sites, life)) *ARENA_APPEND(scene->arena, sites->items, sites->count) = life->site;
}

/* Tensors of the logits' size are made from the head's product up to that product's backward pass.
 */
static void add_sites_around(const struct scene *scene, struct sites *sites,
                             const struct report_life *loss) {
  const struct report_life *first = scene->log->lives, *end = first + scene->log->life_count;
  for (const struct report_life *at = loss; at > first && (--at)->phase == loss->phase;) {
    if (is_like(at, loss)) add_site(scene, sites, at);
    if (is_like(at, loss) && life_is_product(at)) break;
  }
  for (const struct report_life *at = loss;
       at < end && at->phase == loss->phase && !life_is_product(at); at++)
    if (is_like(at, loss)) add_site(scene, sites, at);
}

struct life_knob knob_chunked_loss(const struct scene *scene) {
  struct life_knob knob = {
      "chunked_loss", NULL,
      arena_printf(scene->arena, "Compute them in %d chunks, each through torch.utils.checkpoint.",
                   LOSS_CHUNKS),
      COST_RECOMPUTING};
  LIVES_EACH(scene->log, life) {
    if (life->phase == PHASE_BACKWARD && OP_HAS(life, "aten::log_softmax")) return knob; /* it is */
  }
  struct sites sites = {0};
  LIVES_EACH(scene->log, life) {
    if (life_is_of_passes(life) && life_is_of_loss(life)) add_sites_around(scene, &sites, life);
  }
  LIVES_EACH(scene->log, life) {
    if (life_is_of_passes(life) && has_site(&sites, life))
      scale(scene, &knob, life, 1.0 / LOSS_CHUNKS);
  }
  knob.finding =
      arena_printf(scene->arena, "The logits and the loss hold %s.", scene_held_by(scene, &knob));
  return knob;
}

static bool is_of_scores(const struct report_life *life) {
  const char *layer = scene_layer_of(life);
  struct report_shape shape = life->shape;
  bool is_square = shape.rank > 2 && shape.sizes[shape.rank - 1] == shape.sizes[shape.rank - 2];
  return (is_square || (layer && (strcasestr(layer, "attn") || strcasestr(layer, "attention")))) &&
         OP_HAS(life, "aten::softmax") && !OP_HAS(life, "scaled_dot_product");
}

/* Drops the tensors of the passes that are like the largest scores of their round. */
static void drop_scores(const struct scene *scene, struct life_knob *knob) {
  const struct report_life_log *log = scene->log;
  for (const struct capture_round *at = log->rounds; at < log->rounds + log->round_count; at++) {
    const struct report_life *model = NULL;
    LIVES_EACH(log, life) {
      if (life_round_at(log, life->born) == at && life_is_of_passes(life) &&
          (!model || life->bytes > model->bytes) && is_of_scores(life))
        model = life;
    }
    LIVES_EACH(log, life) {
      if (model && life_round_at(log, life->born) == at && life_is_of_passes(life) &&
          is_like(life, model))
        scale(scene, knob, life, 0);
    }
  }
}

struct life_knob knob_attention_scores(const struct scene *scene) {
  bool has_option = scene->driver == DRIVER_TRANSFORMERS || scene->driver == DRIVER_TRAINER;
  struct life_knob knob = {
      "attention_scores", .remedy = has_option ? "Load the model with attn_implementation=\"sdpa\"."
                                               : "Use scaled_dot_product_attention."};
  drop_scores(scene, &knob);
  knob.finding = arena_printf(scene->arena,
                              "Attention holds %s of scores, which grow with the length squared.",
                              scene_held_by(scene, &knob));
  return knob;
}
