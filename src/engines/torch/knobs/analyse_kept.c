/* The knobs for tensors that the program keeps for longer than it needs them. */
#include "base/buffer.h"
#include "base/number.h"
#include "engines/torch/knobs/analyse_scene.h"

enum {
  MIN_GATHERED = 3, /* a loop's variable alone keeps two blocks of a site for a while */
  MAX_VIEW_PART = 4,
  MAX_VARIABLES = 256,
  MIN_IDLE_STEPS = 2, /* in which a lasting tensor was not read */
};

static bool is_plain(const struct report_life *life) {
  return life->role == ROLE_OTHER || life->role == ROLE_ACTIVATIONS;
}

static bool shares_variable(const struct report_life *life, const struct report_life *other) {
  return life->variable == other->variable; /* the log has each name once */
}

/* Whether it was seen to be freed with no read since its last. */
static bool died_unread(const struct scene *scene, const struct report_life *life) {
  return life->read && life->freed != LIFE_NEVER && life->phase != PHASE_STARTUP &&
         life->phase != PHASE_EVALUATION &&
         life_reads_were_seen(scene->log, life->read, life->freed);
}

/* Whether start-up made it, and it lasted through steps that did not read it. */
static bool lay_idle(const struct scene *scene, const struct report_life *life) {
  const struct report_life_log *log = scene->log;
  size_t idle_steps = 0;
  for (const struct capture_round *at = log->rounds; at < log->rounds + log->round_count; at++)
    idle_steps += at->watched_from == at->first && !at->is_evaluation && at->high_bytes &&
                  at->last <= life->freed;
  return life->phase == PHASE_STARTUP && idle_steps >= MIN_IDLE_STEPS &&
         life->read < log->rounds->first;
}

/* What deleting the variable of `dead` would free. Returns false if the steps read a part of what
 * start-up put there, as they read one of a list of batches. */
static bool delete_variable(const struct scene *scene, struct life_knob *knob,
                            const struct report_life *dead) {
  LIVES_EACH(scene->log, life) {
    bool goes;
    if (dead->phase == PHASE_STARTUP) {
      goes = shares_variable(life, dead) && is_plain(life) && life->phase == PHASE_STARTUP;
      if (goes && life->read >= scene->log->rounds->first) return false;
    } else {
      /* One site may have been seen to die in one step, and hold the peak in another. */
      goes = (life->site == dead->site && life->bytes == dead->bytes && life->read) ||
             (shares_variable(life, dead) && is_plain(life) && died_unread(scene, life));
    }
    if (goes)
      life_knob_edit(scene->arena, knob, life)->freed =
          LESSER(GREATER(life->read, life->born), life->freed);
  }
  return true;
}

static int64_t freed_at_peak(const struct scene *scene, const struct life_knob *knob) {
  int64_t bytes = 0;
  for (const struct life_edit *edit = knob->edits; edit < knob->edits + knob->edit_count; edit++)
    if (life_is_alive(edit->life, scene->high_moment) && edit->freed < scene->high_moment)
      bytes += edit->life->bytes;
  return bytes;
}

/* Of all variables, it takes the one whose dead tensors hold most at the peak. */
struct life_knob knob_dead_tensor(const struct scene *scene) {
  struct life_knob best = {"dead_tensor"};
  /* Compiled kernels read tensors unseen. */
  for (size_t i = 0; i < scene->space->op_count; i++)
    if (OP_HAS(&(struct report_life){.op = &scene->space->ops[i]}, "Torch-Compiled")) return best;
  const struct report_life *tried[MAX_VARIABLES], *dead = NULL;
  size_t count = 0;
  int64_t most = 0;
  LIVES_EACH(scene->log, life) {
    /* A block that no operator has read may be no tensor, and then its reads are unseen. */
    if (count == MAX_VARIABLES || !life->variable || !life->read || !is_plain(life)) continue;
    size_t at = 0;
    while (at < count && (!shares_variable(life, tried[at]) || life->phase != tried[at]->phase))
      at++;
    if (at < count || !(died_unread(scene, life) || lay_idle(scene, life))) continue;
    tried[count++] = life;
    struct life_knob knob = {best.id};
    if (!delete_variable(scene, &knob, life) || freed_at_peak(scene, &knob) <= most) continue;
    most = freed_at_peak(scene, &knob);
    best = knob;
    dead = life;
  }
  if (!dead) return best;
  bool is_certain = dead->phase != PHASE_STARTUP;
  best.finding = arena_printf(scene->arena, "`%s`%s holds %s that %s.", dead->variable,
                              scene_place_of(scene, dead), number_bytes(most).text,
                              is_certain ? "is never read again" : "the first steps never read");
  best.remedy =
      is_certain ? "Delete it after its last use." : "Unless it is needed later, delete it.";
  return best;
}

/* zero_grad comes after the forward pass, so that pass runs on top of the last step's gradients. */
struct life_knob knob_stale_gradients(const struct scene *scene) {
  struct life_knob knob = {"stale_gradients",
                           .remedy = "Call zero_grad() right after the optimizer's step."};
  LIVES_EACH(scene->log, life) {
    if (life->role != ROLE_GRADIENTS || life->freed == LIFE_NEVER ||
        life->freed_phase != PHASE_FORWARD)
      continue;
    const struct capture_round *round = life_round_at(scene->log, life->freed);
    if (round && life->born < round->first && life->read < round->first)
      life_knob_edit(scene->arena, &knob, life)->freed = round->first - 1;
  }
  knob.finding =
      arena_printf(scene->arena, "The last step's gradients, %s, stay through the forward pass.",
                   scene_held_by(scene, &knob));
  return knob;
}

typedef bool life_test(const struct report_life *life);

struct member {
  const struct report_life *life;
};

static int by_site(const void *a, const void *b) {
  return COMPARE(((const struct member *)a)->life->site, ((const struct member *)b)->life->site);
}

/* For each site that has gathered blocks by the peak: all that pass `test` shrink once the site has
 * made its next. Returns a block of the site that has gathered most, or NULL. */
static const struct report_life *shrink_gathered(const struct scene *scene, struct life_knob *knob,
                                                 life_test *test, bool keeps_view) {
  struct member *members = NULL;
  size_t count = 0;
  LIVES_EACH(scene->log, life) {
    if (is_plain(life) && test(life)) ARENA_APPEND(scene->arena, members, count)->life = life;
  }
  arena_sort(scene->arena, members, count, sizeof *members, by_site);
  const struct report_life *example = NULL;
  int64_t most = 0;
  for (size_t first = 0, end = 0; first < count; first = end) {
    int64_t alive = 0, whole = 0, bytes = 0;
    for (; end < count && by_site(&members[first], &members[end]) == 0; end++) {
      if (!life_is_alive(members[end].life, scene->high_moment)) continue;
      alive++;
      whole += (members[end].life->flags & LIFE_KEPT_WHOLE) != 0;
      bytes += members[end].life->bytes;
    }
    /* A program may keep whole tensors, though its last read of each took only a slice. */
    if (alive < MIN_GATHERED || (keeps_view && whole >= MIN_GATHERED)) continue;
    for (size_t i = first; bytes > most && i < end; i++)
      if (i == first || (members[i].life->variable && !(members[i].life->flags & LIFE_IS_VARIABLE)))
        example = members[i].life;
    most = GREATER(most, bytes);
    for (size_t i = first; i < end; i++) {
      const struct report_life *life = members[i].life;
      struct life_edit *edit = life_knob_edit(scene->arena, knob, life);
      edit->after = keeps_view && i + 1 < end ? members[i + 1].life->born : life->born;
      edit->until = LIFE_NEVER;
      edit->meanwhile = keeps_view ? (double)life->viewed_bytes / (double)life->bytes : 0;
    }
  }
  return example;
}

static bool is_barely_viewed(const struct report_life *life) {
  return life->viewed_bytes && life->viewed_bytes <= life->bytes / MAX_VIEW_PART &&
         life->phase != PHASE_STARTUP && life->freed_phase != PHASE_BACKWARD && !life->needed;
}

struct life_knob knob_view_keeps_storage(const struct scene *scene) {
  struct life_knob knob = {"view_keeps_storage", .remedy = "Keep a .clone() of the slice instead."};
  const struct report_life *example = shrink_gathered(scene, &knob, is_barely_viewed, true);
  if (!example) return knob;
  const char *tensor = report_tensor_label(scene->arena, example->shape, example->dtype);
  knob.finding = arena_printf(scene->arena, "Slices of %s each keep a whole %s%s alive, %s in all.",
                              number_bytes(example->viewed_bytes).text, tensor ? tensor : "tensor",
                              scene_place_of(scene, example), scene_held_by(scene, &knob));
  return knob;
}

static bool is_made_by_evaluated_model(const struct report_life *life) {
  return life->phase == PHASE_EVALUATION && life->role == ROLE_ACTIVATIONS;
}

struct life_knob knob_evaluation_outputs(const struct scene *scene) {
  struct life_knob knob = {
      "evaluation_outputs",
      .remedy = scene->driver == DRIVER_TRAINER
                    ? "Give the Trainer a preprocess_logits_for_metrics that reduces them."
                    : "Reduce each batch to what the metric needs before you keep it."};
  const struct report_life *example =
      shrink_gathered(scene, &knob, is_made_by_evaluated_model, false);
  /* Outputs may also be joined as they come, so that only the whole of them is kept. */
  const struct report_life *joined = NULL;
  LIVES_EACH(scene->log, life) {
    if (life->phase == PHASE_EVALUATION && life->role == ROLE_OTHER && !scene_layer_of(life) &&
        life_is_alive(life, scene->high_moment) &&
        OP_HAS(life, "aten::cat", "aten::stack", "aten::new_full"))
      joined = life;
  }
  if (!example && !joined) return knob;
  LIVES_EACH(scene->log, life) {
    if (life->phase == PHASE_EVALUATION && life->role == ROLE_OTHER && !scene_layer_of(life))
      life_knob_edit(scene->arena, &knob, life)->scale = 0;
  }
  knob.finding = arena_printf(
      scene->arena, "Evaluation gathers %s of the model's outputs%s%s.",
      scene_held_by(scene, &knob),
      example && example->variable ? arena_printf(scene->arena, " in `%s`", example->variable) : "",
      scene_place_of(scene, example ? example : joined));
  return knob;
}
