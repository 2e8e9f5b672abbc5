/* PyTorch's knobs, each as edits of the log of lifetimes. One that does not apply has no edits. */
#pragma once

#include "features/lifetimes/model_replay.h"
#include "report/model/analysis.h"

/* What runs the training loop, and so how its knobs are spelled. */
enum driver { DRIVER_OWN, DRIVER_TRANSFORMERS, DRIVER_TRAINER, DRIVER_LIGHTNING };

struct scene {
  struct arena *arena;
  const struct report_process *process;
  const struct report_space *space;
  const struct report_life_log *log;
  uint64_t high_moment;           /* of the replay */
  uint64_t pass_first, pass_last; /* the forward and the backward pass that hold it */
  enum driver driver;
  int minor; /* of PyTorch's version */
  bool trains;
};

/* The costs of those that are not free, in the order in which a user would try them. No sum of two
 * is less than one. Each further halving of the batch costs one more. */
enum { COST_BATCHES = 10, COST_PRECISION = 12, COST_RECOMPUTING = 14, COST_OPTIMIZER = 19 };

typedef struct life_knob knob_finder(const struct scene *scene);
/* analyse_graphs.c */
knob_finder knob_no_grad, knob_freeze_weights, knob_checkpointing;
/* analyse_kept.c */
knob_finder knob_dead_tensor, knob_stale_gradients, knob_view_keeps_storage,
    knob_evaluation_outputs;
/* analyse_sizes.c */
knob_finder knob_fused_optimizer, knob_optimizer_state, knob_chunked_loss, knob_attention_scores;
struct life_knob knob_accumulate(const struct scene *scene, unsigned parts);
/* analyse_precision.c */
knob_finder knob_precision;

/* Whether the installed framework has a setting of this name. */
bool scene_has_option(const struct scene *scene, const char *name);

/* Whether any tag of the block's op has one of `parts` in its name. */
bool scene_op_has(const struct report_life *life, const char *const *parts);
#define OP_HAS(life, ...) scene_op_has(life, (const char *const[]){__VA_ARGS__, NULL})
/* The operator, or in the backward pass the node, that made the block: "linear", "MmBackward0". */
const char *life_maker(const struct report_life *life);
/* A name that ends in a star stands for all that begin so. */
bool life_is_made_by(const struct report_life *life, const char *const *names);
#define MADE_BY(life, ...) life_is_made_by(life, (const char *const[]){__VA_ARGS__, NULL})
/* Whether a product of matrices, a convolution or an attention made it. */
bool life_is_product(const struct report_life *life);
/* The innermost layer of the block's op, or NULL. */
const char *scene_layer_of(const struct report_life *life);
/* " (train.py:31)", or nothing. */
const char *scene_place_of(const struct scene *scene, const struct report_life *life);
/* What the blocks that the knob edits hold at the peak, for people. */
const char *scene_held_by(const struct scene *scene, const struct life_knob *knob);

static inline bool life_is_of_loss(const struct report_life *life) {
  return OP_HAS(life, "aten::cross_entropy_loss", "log_softmax", "LogSoftmax", "NllLoss");
}

/* An activation, or a temporary of either pass. A library's workspace has neither a shape nor an
 * end. */
static inline bool life_is_of_passes(const struct report_life *life) {
  return (life->role == ROLE_ACTIVATIONS || life->role == ROLE_TEMPORARIES) &&
         (life->phase == PHASE_FORWARD || life->phase == PHASE_BACKWARD) &&
         (life->shape.rank || !life->outlasts_a_step);
}
