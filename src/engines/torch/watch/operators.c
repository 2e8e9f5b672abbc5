/* Turns PyTorch's RecordFunction events into ranges: operators, autograd nodes and the user's
 * record_function. The event's address is the range's key. */
#include <string.h>

#include "engines/torch/watch/abi.h"
#include "engines/torch/watch/torch.h"
#include "facts/facts.h"
#include "loader/symbols.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

static const char *(*name_of)(const void *function);
static bool (*is_async)(const void *function);
static size_t sequence_offset;
static void (*disable)(uint64_t handle), (*enable)(uint64_t handle);
static struct torch_step_callbacks (*step_callbacks)(uint8_t scope);
static uint64_t operators_handle;
/* The outermost optimizer step that is open on this thread; one optimizer may wrap another. */
static THREAD_LOCAL const void *open_step;

#define STARTS_WITH(text, prefix) (strncmp(text, prefix, sizeof(prefix) - 1) == 0)

/* The engine wraps each node of the backward pass in an event of its own. Other events are
 * operators if they have the dispatcher's form, "namespace::name"; the rest mark regions, such as
 * compiled code or an autograd.Function, which may hold layers and operators. */
static enum tag_kind kind_of(const struct thread *thread, const char *name) {
  if (ops_kind(thread->tags.current) == TAG_AUTOGRAD) return TAG_OPERATOR;
  return STARTS_WITH(name, "aten::") || strstr(name, "::") ? facts_operator_kind(thread) : TAG_USER;
}

/* The regions that PyTorch marks itself, and what it makes in them. */
static const struct {
  const char *start;
  tag_role role;
} regions[] = {
    {"Optimizer.", TAG_GIVES | ROLE_TEMPORARIES},
    {"enumerate(DataLoader)", TAG_GIVES | ROLE_OTHER},
    /* FSDP gathers a layer's weights before each pass, and frees them before any label comes. */
    {"FSDP::all_gather", TAG_GIVES | ROLE_WEIGHTS},
    {"FSDP::cast_forward", TAG_GIVES | ROLE_ACTIVATIONS},
    {"FSDP::pre_forward", TAG_GIVES | ROLE_WEIGHTS},
    {"FSDP::pre_backward", TAG_GIVES | ROLE_WEIGHTS},
    {"FullyShardedDataParallel._pre_", TAG_GIVES | ROLE_WEIGHTS},
    /* Compiled code calls no layers. */
    {"Torch-Compiled Region", TAG_SUGGESTS | ROLE_ACTIVATIONS},
    {"CompiledFunction", TAG_SUGGESTS | ROLE_ACTIVATIONS},
};

static tag_role role_of_region(const char *name) {
  for (size_t i = 0; i < COUNT_OF(regions); i++)
    if (strncmp(name, regions[i].start, strlen(regions[i].start)) == 0) return regions[i].role;
  return 0;
}

/* An optimizer makes its state with zeros_like. A step that fails or is killed gives no labels. */
static tag_role role_of(const struct thread *thread, enum tag_kind kind, const char *name) {
  if (kind == TAG_USER) return role_of_region(name);
  const struct op *parent = thread->tags.current;
  bool makes_state = UNLIKELY(open_step) && parent && strcmp(name, "aten::zeros_like") == 0 &&
                     STARTS_WITH(parent->name, "Optimizer.step#");
  return makes_state ? TAG_GIVES | ROLE_OPTIMIZER_STATE : 0;
}

/* Only an operator that autograd may record, and a node of the backward pass, have a number. */
static void see_number(const struct thread *thread, const void *function, const char *name) {
  int64_t number = *(const int64_t *)((const char *)function + sequence_offset);
  if (LIKELY(number < 0)) return;
  if (ops_kind(thread->tags.current) == TAG_AUTOGRAD) {
    torch_see_node(torch_starter_of_pass(thread), number);
  } else {
    torch_see_operator(thread, number, name);
  }
}

/* A native stack shows only PyTorch's own operators. Any other event, such as a region or an
 * extension's operator, would be lost unless it is a part of one of those. */
static bool is_unseen_on_stack(const struct thread *thread, const char *name) {
  if (LIKELY(STARTS_WITH(name, "aten::"))) return false;
  const struct op *op = thread->tags.current;
  while (op && ops_kind(op) == TAG_USER) op = op->parent;
  return !tag_is_operator(ops_kind(op));
}

INTERNAL void torch_begin_operator(const void *function);
INTERNAL void torch_begin_user_range(const void *function);

void torch_begin_operator(const void *function) {
  /* A collective stays open while its thread goes on to other work, which is not part of it. */
  if (is_async(function)) return;
  torch_switch_reads();
  const char *name = name_of(function);
  /* The rest of the engine's name repeats that of the node, which comes next in the path. */
  bool is_engine = name[0] == 'a' && name[1] == 'u' &&
                   STARTS_WITH(name, "autograd::engine::evaluate_function: ");
  torch_pass.events++;
  GUARDED(guard) {
    if (torch_pass.is_optional && is_unseen_on_stack(guard.thread, name)) torch_name_all();
    if (is_engine) torch_begin_node(guard.thread, function);
    if (!is_engine) see_number(guard.thread, function, name);
    enum tag_kind kind = is_engine ? TAG_AUTOGRAD : kind_of(guard.thread, name);
    facts_begin_tag(guard.thread, kind, role_of(guard.thread, kind, name),
                    is_engine ? "autograd" : name, (uintptr_t)function);
  }
}

/* An event of record_function, which PyTorch's own optimizers also use. */
void torch_begin_user_range(const void *function) {
  if (is_async(function)) return;
  const char *name = name_of(function);
  if (!open_step && STARTS_WITH(name, "Optimizer.step#")) {
    open_step = function;
    torch_forget_sequence(); /* a graph that grows from here on is a closure's */
  }
  GUARDED(guard) {
    if (open_step == function) facts_begin_phase(PHASE_OPTIMIZER);
    facts_begin_tag(guard.thread, TAG_USER, role_of_region(name), name, (uintptr_t)function);
  }
}

START_CALLBACK(start_operator, torch_begin_operator)
START_CALLBACK(start_user_range, torch_begin_user_range)

static void end_function(const void *function, void *context) {
  (void)context;
  bool ends_step = function == open_step;
  if (ends_step) open_step = NULL;
  GUARDED(guard) {
    facts_end_tag(guard.thread, (uintptr_t)function);
    torch_end_node(guard.thread, function);
    if (ends_step) facts_end_phase(PHASE_OPTIMIZER);
    if (ends_step) torch_optimizer_stepped();
  }
}

const char *torch_name_of(const void *function) { return name_of(function); }

size_t torch_sequence_offset(void) { return sequence_offset; }

/* After a switch a thread copies the callbacks as it next looks at them, which allocates. So it is
 * made to look now. The answer is not destroyed: it owns no memory with up to four callbacks. */
static void refresh_callbacks(void) {
  if (step_callbacks) step_callbacks(TORCH_USER_SCOPE);
}

bool torch_can_switch_operators(void) { return disable && enable; }

void torch_switch_operators(bool follows) {
  bool before = guard_begin_own_calls();
  (follows ? enable : disable)(operators_handle);
  refresh_callbacks();
  guard_end_own_calls(before);
}

bool torch_watch_operators(const struct link_map *library) {
  uint64_t (*add_callback)(struct torch_callback) = symbols_in_object(library, TORCH_ADD_CALLBACK);
  name_of = symbols_in_object(library, TORCH_FUNCTION_NAME);
  is_async = symbols_in_object(library, TORCH_FUNCTION_IS_ASYNC);
  if (!add_callback || !name_of || !is_async) return false;
  sequence_offset = symbols_in_object(library, TORCH_BUILD_OPTIONS) ? TORCH_SEQUENCE_OFFSET
                                                                    : TORCH_SEQUENCE_OFFSET_OLD_ABI;
  disable = symbols_in_object(library, TORCH_DISABLE_CALLBACK);
  enable = symbols_in_object(library, TORCH_ENABLE_CALLBACK);
  step_callbacks = symbols_in_object(library, TORCH_STEP_CALLBACKS);
  /* Each event has one scope, so PyTorch calls just one of the three. */
  struct torch_callback user = {(void (*)(void))start_user_range, end_function, 1.0};
  struct torch_callback others = {(void (*)(void))start_operator, end_function, 1.0};
  struct torch_callback operators = others;
  for (int scope = 0; scope < TORCH_SCOPE_COUNT; scope++)
    others.scopes[scope] = scope != TORCH_USER_SCOPE && scope != TORCH_FUNCTION_SCOPE;
  user.scopes[TORCH_USER_SCOPE] = operators.scopes[TORCH_FUNCTION_SCOPE] = true;
  add_callback(user);
  add_callback(others);
  operators_handle = add_callback(operators);
  return true;
}
