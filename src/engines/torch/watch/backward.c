/* On a GPU the backward pass runs on autograd's own threads. Each of its nodes is charged as if it
 * ran on the thread that began the pass. */
#include <string.h>

#include "engines/torch/watch/abi.h"
#include "engines/torch/watch/torch.h"
#include "guest/lock.h"
#include "loader/symbols.h"
#include "record/sites/sites.h"
#include "record/threads/guard.h"

enum { MAX_PASSES = 64, MAX_NESTED_NODES = 4 };

/* What the thread that begins a pass hands to the threads that run it. To hand over more, add a
 * member here, and a line to each of the next three functions. */
struct handover {
  struct op *tag;
  uint32_t python_stack;
};

/* A node that this thread runs for another. */
struct borrowed_node {
  const void *function;
  uint32_t earlier_python_stack;
};

static THREAD_LOCAL struct {
  struct borrowed_node nodes[MAX_NESTED_NODES];
  uint32_t depth;
  bool begins_passes; /* of its own, which autograd's threads never do */
} mine;

static struct handover give(const struct thread *thread) {
  struct handover handover = {thread->tags.current, local.lent_python_stack};
  /* A checkpoint begins a pass inside another, which has the user's line. */
  if (!handover.python_stack) handover.python_stack = sites_script_stack();
  return handover;
}

static void take(struct thread *thread, const struct handover *handover,
                 struct borrowed_node *node) {
  /* On autograd's thread, tags that are open between nodes were opened by the pass's hooks. */
  bool keeps_open_tags = !mine.begins_passes && node == mine.nodes;
  tags_begin_borrowed(thread, handover->tag, (uintptr_t)node, keeps_open_tags);
  node->earlier_python_stack = local.lent_python_stack;
  local.lent_python_stack = handover->python_stack;
}

static void give_back(struct thread *thread, const struct borrowed_node *node) {
  tags_end_layer(thread, (uintptr_t)node);
  local.lent_python_stack = node->earlier_python_stack;
}

/* Nothing tells when a pass ends, so the least recently used is forgotten. */
static struct pass {
  uintptr_t task; /* the address of its GraphTask; 0 for none */
  const struct thread *starter;
  struct handover handover;
} passes[MAX_PASSES];
static struct lock lock;

static const void *(*part_of_current_task)(void);

void torch_watch_backward(const struct link_map *library) {
  PUBLISH(part_of_current_task, symbols_in_object(library, TORCH_CURRENT_TASK_PART));
}

static void move_to_front(size_t at) {
  struct pass pass = passes[at];
  memmove(passes + 1, passes, at * sizeof pass);
  passes[0] = pass;
}

static void begin_pass(const struct thread *thread, uintptr_t task) {
  struct pass pass = {task, thread, give(thread)};
  mine.begins_passes |= mine.depth == 0;
  lock_take(&lock);
  size_t spare = MAX_PASSES - 1;
  for (size_t i = MAX_PASSES; i-- > 0;) {
    /* A task that overlaps the new one has ended. */
    if (passes[i].task < task + TORCH_TASK_HEAD_BYTES &&
        task < passes[i].task + TORCH_TASK_HEAD_BYTES)
      passes[i].task = 0;
    if (!passes[i].task) spare = i;
  }
  passes[spare] = pass;
  move_to_front(spare);
  lock_release(&lock);
}

static struct pass find_pass(uintptr_t inside_task) {
  struct pass found = {0};
  lock_take(&lock);
  for (size_t i = 0; i < MAX_PASSES && !found.task; i++) {
    if (!passes[i].task || inside_task - passes[i].task >= TORCH_TASK_HEAD_BYTES) continue;
    found = passes[i];
    move_to_front(i);
  }
  lock_release(&lock);
  return found;
}

void torch_begin_node(struct thread *thread, const void *function) {
  if (!part_of_current_task || mine.depth == MAX_NESTED_NODES) return;
  struct pass pass = find_pass((uintptr_t)part_of_current_task());
  if (!pass.task || pass.starter == thread) return;
  struct borrowed_node *node = &mine.nodes[mine.depth++];
  node->function = function;
  take(thread, &pass.handover, node);
}

void torch_end_node(struct thread *thread, const void *function) {
  if (UNLIKELY(mine.depth) && mine.nodes[mine.depth - 1].function == function)
    give_back(thread, &mine.nodes[--mine.depth]);
}

const struct thread *torch_starter_of_pass(const struct thread *thread) {
  if (!mine.depth) return thread;
  /* A checkpoint's own pass begins inside a borrowed node, on this thread. */
  struct pass pass = find_pass((uintptr_t)part_of_current_task());
  return pass.task ? pass.starter : thread;
}

void torch_begin_pass(const void *task) {
  if (ACQUIRE(part_of_current_task)) GUARDED(guard) begin_pass(guard.thread, (uintptr_t)task);
}
