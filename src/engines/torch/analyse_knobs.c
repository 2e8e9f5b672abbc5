/* Names the knobs that would lower a model's peak most.
 *
 * A knob takes some bytes out of the peak. What it saves is also bounded by the highest moment that
 * it leaves alone, which is most often in another phase. */
#include "engines/torch/analyse_knobs.h"

#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/roles/model.h"

enum {
  MAX_KNOBS = 2, /* their savings overlap, so a longer list would promise too much */
  /* Each of these is one part in so many of the peak. */
  MIN_SAVING_PART = 10,   /* less is not worth a change to a model. Imports do not count. */
  MIN_TENSOR_PART = 1000, /* a smaller tensor is no measure for telling others by their size */
  MIN_LAYER_PART = 10000, /* a layer that keeps less only has small tensors and the graph's nodes */
};

struct knob {
  const char *id;
  const char *finding, *remedy;
  int64_t bytes;       /* that it takes out of the peak */
  int64_t floor_bytes; /* the highest level that it leaves alone */
  enum phase floor_phase;
};

static int64_t saving_of(const struct knob *knob, int64_t peak_bytes) {
  return not_below_zero(LESSER(knob->bytes, peak_bytes - knob->floor_bytes));
}

static void keep_floor(struct knob *knob, enum phase phase, int64_t bytes) {
  if (bytes <= knob->floor_bytes) return;
  knob->floor_bytes = bytes;
  knob->floor_phase = phase;
}

/* For a knob that takes `knob->bytes` of activations and temporaries out of the two passes. */
static void find_floor_outside_passes(const struct report_space *space, struct knob *knob) {
  const struct capture_role_point *phases = space->followed->phases;
  keep_floor(knob, PHASE_STARTUP, phases[PHASE_STARTUP].level_bytes);
  keep_floor(knob, PHASE_OPTIMIZER, phases[PHASE_OPTIMIZER].level_bytes);
  keep_floor(knob, PHASE_OTHER,
             phases[PHASE_OTHER].level_bytes - phases[PHASE_OTHER].bytes[ROLE_ACTIVATIONS]);
}

static bool has_name(struct report_path path, enum tag_kind kind, const char *const *parts) {
  for (size_t at = 0; at < path.depth; at++) {
    enum tag_kind found = report_kind_at(path, at);
    if (found != kind && !(kind == TAG_OPERATOR && found == TAG_HELPER)) continue;
    for (const char *const *part = parts; *part; part++)
      if (strcasestr(path.names[at], *part)) return true;
  }
  return false;
}

#define PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *layer_of(struct report_path path) {
  for (size_t at = path.depth; at-- > 0;)
    if (report_kind_at(path, at) == TAG_LAYER) return path.names[at];
  return NULL;
}

static bool is_backward(struct report_path path) { return has_name(path, TAG_AUTOGRAD, PARTS("")); }

static int64_t passing_bytes(const struct role_bytes *op) {
  return saturated_sum(op->of[ROLE_ACTIVATIONS], op->of[ROLE_TEMPORARIES]);
}

/* The length of "model.layers.7" in "model.layers.7.mlp", or 0 if the name has no number. */
static size_t block_name_length(const char *layer) {
  for (const char *dot = strchr(layer, '.'); dot; dot = strchr(dot + 1, '.')) {
    size_t digits = strspn(dot + 1, "0123456789");
    if (digits && (!dot[digits + 1] || dot[digits + 1] == '.'))
      return (size_t)(dot - layer) + digits + 1;
  }
  return 0;
}

struct block {
  const char *name;
  size_t length;
  int64_t bytes;
};

/* A checkpointed model still holds one block's activations while it runs that block again. */
static struct knob checkpointing(struct arena *arena, const struct report_space *space) {
  struct knob knob = {
      "checkpointing",
      .remedy = "Checkpointing them (gradient_checkpointing_enable(), or torch.utils.checkpoint)"};
  struct block *blocks = NULL;
  size_t count = 0;
  int64_t largest = 0, loss = 0;
  for (size_t i = 0; i < space->op_count; i++) {
    const char *layer = layer_of(space->ops[i].path);
    size_t length = layer ? block_name_length(layer) : 0, at = 0;
    int64_t bytes = space->followed->ops[i].of[ROLE_ACTIVATIONS];
    if (length && is_backward(space->ops[i].path)) return (struct knob){0}; /* it is on already */
    if (!length) loss = saturated_sum(loss, passing_bytes(&space->followed->ops[i]));
    if (!length || bytes <= space->peak_bytes / MIN_LAYER_PART) continue;
    while (at < count &&
           (blocks[at].length != length || strncmp(blocks[at].name, layer, length) != 0))
      at++;
    if (at == count) *ARENA_APPEND(arena, blocks, count) = (struct block){layer, length, 0};
    blocks[at].bytes = saturated_sum(blocks[at].bytes, bytes);
    largest = GREATER(largest, blocks[at].bytes);
    knob.bytes = saturated_sum(knob.bytes, bytes);
  }
  if (count < 2 || space->followed->graph_was_unused) return (struct knob){0};
  /* What is still there in the optimizer was not kept for the backward pass. */
  if (space->followed->phases[PHASE_OPTIMIZER].bytes[ROLE_ACTIVATIONS] > knob.bytes / 2)
    return (struct knob){0};
  if (!space->followed->now.backward_passes && !space->followed->now.has_optimizer)
    return (struct knob){0};
  knob.finding = arena_printf(arena, "%zu blocks keep %s of activations for the backward pass.",
                              count, number_bytes(knob.bytes).text);
  find_floor_outside_passes(space, &knob);
  int64_t lasting = not_below_zero(not_below_zero(space->peak_bytes - knob.bytes) - loss);
  keep_floor(&knob, PHASE_BACKWARD, saturated_sum(lasting, largest));
  return knob;
}

static bool is_of_loss(struct report_path path) {
  return has_name(path, TAG_OPERATOR,
                  PARTS("aten::cross_entropy_loss", "log_softmax", "LogSoftmax", "NllLoss"));
}

/* The logits lie outside the numbered blocks, and are as large as the loss's own tensors, or half
 * that if the loss casts them. */
static bool holds_logits(struct report_path path, int64_t bytes, int64_t largest_of_loss) {
  const char *layer = layer_of(path);
  return layer && !block_name_length(layer) && bytes >= largest_of_loss / 20 * 9 &&
         has_name(path, TAG_OPERATOR, PARTS("mm", "aten::to", "aten::contiguous"));
}

static struct knob chunked_loss(struct arena *arena, const struct report_space *space) {
  struct knob knob = {"chunked_loss",
                      .remedy = "Computing the logits and the loss in checkpointed chunks"};
  int64_t largest = 0;
  for (size_t i = 0; i < space->op_count; i++) {
    struct report_path path = space->ops[i].path;
    if (!is_of_loss(path)) continue;
    if (is_backward(path) && has_name(path, TAG_OPERATOR, PARTS("aten::log_softmax")))
      return (struct knob){0}; /* it is checkpointed already */
    largest = GREATER(largest, passing_bytes(&space->followed->ops[i]));
  }
  if (largest <= space->peak_bytes / MIN_TENSOR_PART) return (struct knob){0};
  for (size_t i = 0; i < space->op_count; i++) {
    int64_t bytes = passing_bytes(&space->followed->ops[i]);
    if (is_of_loss(space->ops[i].path) || holds_logits(space->ops[i].path, bytes, largest))
      knob.bytes = saturated_sum(knob.bytes, bytes);
  }
  knob.finding = arena_printf(arena, "The loss holds %s, in tensors the size of the logits.",
                              number_bytes(knob.bytes).text);
  find_floor_outside_passes(space, &knob);
  return knob;
}

/* The scores go into a softmax, whose result may be cast or go through dropout. In the rest of an
 * attention layer, tensors are far smaller than the softmax's. */
static struct knob attention_scores(struct arena *arena, const struct report_space *space) {
  struct knob knob = {"attention_scores", .remedy =
                                              "A fused attention (attn_implementation=\"sdpa\", or "
                                              "scaled_dot_product_attention)"};
  int64_t largest = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < space->op_count; i++) {
      const struct report_op *op = &space->ops[i];
      const char *layer = op->forward_layer_count ? op->forward_layers->layer : layer_of(op->path);
      if (!layer || (!strcasestr(layer, "attn") && !strcasestr(layer, "attention")) ||
          has_name(op->path, TAG_OPERATOR, PARTS("scaled_dot_product", "ScaledDotProduct")))
        continue;
      int64_t bytes = passing_bytes(&space->followed->ops[i]);
      if (pass == 0 && has_name(op->path, TAG_OPERATOR, PARTS("softmax")))
        largest = GREATER(largest, bytes);
      if (pass == 1 && largest > space->peak_bytes / MIN_TENSOR_PART && bytes >= largest / 2 &&
          has_name(op->path, TAG_OPERATOR,
                   PARTS("softmax", "dropout", "aten::to", "bmm", "aten::mul", "aten::add")))
        knob.bytes = saturated_sum(knob.bytes, bytes);
    }
  }
  knob.finding =
      arena_printf(arena, "Attention holds %s of scores, which grow with the length squared.",
                   number_bytes(knob.bytes).text);
  find_floor_outside_passes(space, &knob);
  return knob;
}

/* Each phase loses the state that it held at its own peak. */
static struct knob optimizer_state(struct arena *arena, const struct report_space *space) {
  struct knob knob = {
      "optimizer_state",
      .remedy =
          "An optimizer with next to no state (Adafactor, plain SGD; an 8-bit one keeps a "
          "quarter)",
      .bytes = report_role_bytes(space, ROLE_OPTIMIZER_STATE)};
  bool is_stepping = knob.bytes && space->peak_in->phase == PHASE_OPTIMIZER;
  if (is_stepping)
    knob.bytes = saturated_sum(knob.bytes, report_role_bytes(space, ROLE_TEMPORARIES));
  knob.finding =
      arena_printf(arena, "The optimizer's state %s %s.",
                   is_stepping ? "and temporaries hold" : "holds", number_bytes(knob.bytes).text);
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
    const struct capture_role_point *point = &space->followed->phases[phase];
    if (phase == space->peak_in->phase) continue;
    int64_t level = not_below_zero(point->level_bytes - point->bytes[ROLE_OPTIMIZER_STATE]);
    keep_floor(&knob, phase, level - (phase == PHASE_OPTIMIZER) * point->bytes[ROLE_TEMPORARIES]);
  }
  return knob;
}

static struct knob no_grad(struct arena *arena, const struct report_space *space) {
  if (!space->followed->graph_was_unused) return (struct knob){0};
  struct knob knob = {"no_grad", .remedy = "Running it under torch.no_grad()",
                      .bytes = report_role_bytes(space, ROLE_ACTIVATIONS)};
  knob.finding =
      arena_printf(arena, "The model kept %s of activations for a backward pass that never came.",
                   number_bytes(knob.bytes).text);
  find_floor_outside_passes(space, &knob);
  keep_floor(&knob, PHASE_BACKWARD, space->followed->phases[PHASE_BACKWARD].level_bytes);
  return knob;
}

static void advise(const struct analysis *analysis, const struct report_space *space,
                   const struct knob *knob) {
  struct arena *arena = analysis->arena;
  int64_t saving = saving_of(knob, space->peak_bytes);
  const char *limit = "";
  if (saving < knob->bytes - knob->bytes / 20)
    limit = arena_printf(
        arena, ", since %s then peaks at %s",
        report_moment_label(arena, &(struct report_moment){knob->floor_phase, REPORT_UNMEASURED}),
        number_bytes(knob->floor_bytes).text);
  report_advise(arena, analysis->process, knob->id, "%s %s would save at most %s%s%s%s.",
                knob->finding, knob->remedy, number_bytes(saving).text,
                space->kind == SPACE_HOST ? "" : " of ",
                space->kind == SPACE_HOST ? "" : space->name, limit);
}

void torch_advise_on_model(const struct analysis *analysis) {
  struct arena *arena = analysis->arena;
  const struct report_space *space = report_model_space(analysis->process);
  if (!space) return;
  struct knob knobs[] = {no_grad(arena, space), checkpointing(arena, space),
                         chunked_loss(arena, space), attention_scores(arena, space),
                         optimizer_state(arena, space)};
  int64_t peak = space->peak_bytes;
  int64_t least = GREATER((peak - report_role_bytes(space, ROLE_IMPORTS)) / MIN_SAVING_PART, MIB);
  for (size_t given = 0; given < MAX_KNOBS; given++) {
    struct knob *best = knobs;
    for (struct knob *knob = knobs; knob < knobs + COUNT_OF(knobs); knob++)
      if (saving_of(knob, peak) > saving_of(best, peak)) best = knob;
    if (saving_of(best, peak) < least) break;
    advise(analysis, space, best);
    /* The other knobs of the passes would save a part of the same bytes. */
    if (best == knobs) break;
    best->bytes = 0;
  }
}
