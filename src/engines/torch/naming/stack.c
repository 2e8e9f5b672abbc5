/* Finds the operators that a thread is in from its native stack, while no callback tells of them.
 *
 * Each call through the dispatcher passes at::_ops::NAME::call, just where the callback would have
 * begun its event, so the stack has the same path. A boxed call, as from torch.ops, passes only
 * at::_ops::NAME::redispatch. */
#include <string.h>

#include "engines/cpython/api/api.h"
#include "engines/torch/watch/torch.h"
#include "guest/proc/quick_unwind.h"
#include "guest/table.h"
#include "loader/objects.h"
#include "loader/symbols.h"
#include "record/threads/callers.h"

#define NAMESPACE "aten::"
/* How the two symbols begin, and how they go on after the name. */
#define TORCH_OPS_PREFIX "_ZN2at4_ops"
#define TORCH_OPS_CALL "4callE"
#define TORCH_OPS_REDISPATCH "10redispatchE"

enum { MAX_POINTS = 32, MAX_NAME = 120 };
/* The unwinder proper is too slow for each block, so all is named if the quick one keeps missing.
 */
enum { FIRST_SLOW_WALKS = 2048, SLOW_WALKS_PER_PASS = 4 };

struct entry_point {
  bool is_call;
  char name[];
};

static const struct link_map *library, *interpreter;
static struct table entry_points; /* by address; it does not change once it is whole */
static struct quick_unwinder *unwinder;
static const void *main_stack_end; /* outside a pass, only the main thread has a quick walk */
static int64_t slow_walks_left = FIRST_SLOW_WALKS;

void torch_note_operators_library(const struct link_map *found) { library = found; }

/* "add.Tensor" is the class add_Tensor, so the key ignores which of the two joins the parts. */
static uint64_t key_of(const char *text, size_t length) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < length; i++)
    hash = (hash ^ (unsigned char)(text[i] == '.' ? '_' : text[i])) * 0x100000001b3;
  return hash | 1;
}

/* Gives each class the length of its operator's name, without the overload. */
static void read_list(struct table *classes, const char *list) {
  for (const char *end; (end = strchr(list, '\n')); list = end + 1) {
    if (strncmp(list, NAMESPACE, strlen(NAMESPACE)) != 0) continue;
    const char *name = list + strlen(NAMESPACE);
    uint64_t key = key_of(name, (size_t)(end - name));
    if (!table_find(classes, key))
      table_add(classes, (struct table_entry){key, strcspn(name, ".\n"), 1});
  }
}

static void see_symbol(const char *symbol, uintptr_t address, void *classes) {
  if (strncmp(symbol, TORCH_OPS_PREFIX, strlen(TORCH_OPS_PREFIX)) != 0) return;
  const char *name = symbol + strlen(TORCH_OPS_PREFIX);
  size_t length = 0;
  for (; *name >= '0' && *name <= '9' && length < MAX_NAME; name++)
    length = length * 10 + (size_t)(*name - '0');
  if (length > MAX_NAME || strnlen(name, length) < length) return;
  bool is_call = strncmp(name + length, TORCH_OPS_CALL, strlen(TORCH_OPS_CALL)) == 0;
  if (!is_call && strncmp(name + length, TORCH_OPS_REDISPATCH, strlen(TORCH_OPS_REDISPATCH)) != 0)
    return;
  const struct table_entry *known = table_find(classes, key_of(name, length));
  if (!known || table_find(&entry_points, address)) return;
  struct entry_point *point = private_alloc(sizeof *point + sizeof NAMESPACE + known->bytes);
  if (!point) return;
  point->is_call = is_call;
  memcpy(stpcpy(point->name, NAMESPACE), name, known->bytes);
  table_add(&entry_points, (struct table_entry){address, 0, (uintptr_t)point});
}

/* An operator that Python has called lies above the interpreter's last frame. */
static const void *describe(uintptr_t function) {
  const struct table_entry *entry = table_find(&entry_points, function);
  if (entry) return (const void *)entry->owner;
  return symbols_object_at((const void *)function) == interpreter ? QUICK_UNWIND_END : NULL;
}

bool torch_learn_operators(const char *list) {
  if (!library || !list) return false;
  struct table classes = {0};
  registry_lock();
  read_list(&classes, list);
  symbols_each_function(library, see_symbol, &classes);
  table_clear(&classes);
  interpreter = symbols_object_at(python_api.Py_IsInitialized);
  unwinder = quick_unwinder_new(describe);
  registry_unlock();
  const void *const *stack_end = symbols_first("__libc_stack_end");
  if (stack_end) main_stack_end = *stack_end;
  return unwinder && table_count(&entry_points);
}

static struct op *find(struct thread *thread) {
  struct op *op = thread->tags.current;
  /* Another thread's pass may have switched events on in the middle of this one's operator. */
  while (torch_pass.is_unnamed && tag_is_operator(ops_kind(op))) op = op->parent;
  if (tag_is_operator(ops_kind(op)) || ops_kind(op) == TAG_AUTOGRAD ||
      (torch_pass.stack_end && !torch_pass.is_unnamed))
    return op;
  const struct entry_point *points[MAX_POINTS];
  bool was_slow;
  size_t count = quick_unwind(unwinder, torch_pass.stack_end ?: main_stack_end,
                              (const void **)points, MAX_POINTS, &was_slow);
  if (was_slow) torch_shorten_pause();
  if (was_slow && SHARED_ADD(slow_walks_left, -1) <= 0) torch_name_all();
  for (size_t at = count; at-- > 0 && (!op || op->depth < CAPTURE_MAX_DEPTH);) {
    if (!points[at]->is_call && at + 1 < count) continue;
    enum tag_kind kind = at + 1 < count ? TAG_HELPER : TAG_OPERATOR;
    op = uses_find(&thread->tags.uses, op, ops_stated(kind), points[at]->name)->op;
  }
  return op;
}

static const struct op_finder finder = {find, torch_see_unnamed_block};

void torch_find_unnamed(bool finds) { PUBLISH(callers_finder, finds ? &finder : NULL); }

void torch_earn_slow_walks(void) {
  if (LOAD(slow_walks_left) < FIRST_SLOW_WALKS) SHARED_ADD(slow_walks_left, SLOW_WALKS_PER_PASS);
}
