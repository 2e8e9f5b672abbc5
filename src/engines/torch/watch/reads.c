/* Tells the log of lifetimes which tensors each operator reads, and their shapes.
 *
 * PyTorch hands out an operator's inputs only to a callback that asks for them, which slows every
 * operator. So that is a callback of its own, and it is switched off while no round is watched.
 * Tensors are read from memory: asking PyTorch could run a subclass's code, copy a storage that is
 * copy-on-write, or print an error. */
#include <string.h>

#include "engines/torch/watch/abi.h"
#include "engines/torch/watch/torch.h"
#include "features/lifetimes/record.h"
#include "guest/table.h"
#include "loader/symbols.h"
#include "record/threads/guard.h"

static void (*disable)(uint64_t handle), (*enable)(uint64_t handle);
static uint64_t handle;
static size_t inputs_offset; /* 0 where the layouts were not checked */
static bool is_enabled;
static struct lock switch_lock;

/* The storages of the weights that an optimizer has. */
static struct table trained;
static struct lock trained_lock;

static THREAD_LOCAL const void *outermost;

static const void *pointer_at(const void *object, size_t offset) {
  return *(const void *const *)((const char *)object + offset);
}

/* A place holds the sizes only if their product is the count of elements that follows them. */
static const struct torch_extent *extent_at(const void *tensor, size_t offset) {
  const struct torch_extent *extent = (const void *)((const char *)tensor + offset);
  if (extent->rank < 1 || extent->rank > LIFE_MAX_RANK) return NULL;
  long product = 1;
  for (size_t i = 0; i < extent->rank; i++)
    if (extent->sizes[i] < 1 || extent->sizes[i] > UINT32_MAX ||
        __builtin_mul_overflow(product, extent->sizes[i], &product))
      return NULL;
  return product == extent->element_count && product < INT64_MAX / 16 ? extent : NULL;
}

struct life_view torch_view_of(const void *tensor) {
#define TYPE(number, theirs, name, bytes) [number] = {name, bytes},
  static const struct {
    const char *name;
    int bytes;
  } types[] = {TORCH_EACH_TYPE(TYPE)};
  if (!inputs_offset || !tensor) return (struct life_view){0};
  const void *storage = pointer_at(tensor, TORCH_TENSOR_STORAGE);
  struct life_view view = {storage ? (uintptr_t)pointer_at(storage, TORCH_STORAGE_DATA) : 0};
  const struct torch_extent *extent = extent_at(tensor, TORCH_EXTENT);
  if (!extent) extent = extent_at(tensor, TORCH_EXTENT_OLD);
  if (!extent || extent->type >= COUNT_OF(types) || !types[extent->type].name) return view;
  view.shape.rank = (uint32_t)extent->rank;
  for (size_t i = 0; i < extent->rank; i++) view.shape.sizes[i] = (uint32_t)extent->sizes[i];
  view.dtype = types[extent->type].name;
  view.bytes = extent->element_count * types[extent->type].bytes;
  return view;
}

/* By the Itanium ABI, a std::type_info precedes the table of virtual functions. */
static bool is_list(const struct torch_value *value) {
  if ((value->tag != TORCH_TAG_LIST && value->tag != TORCH_TAG_LIST_OLD) || !value->payload)
    return false;
  const void *const *table = pointer_at(value->payload, 0);
  return table[-1] && strcmp(pointer_at(table[-1], sizeof *table), TORCH_LIST_CLASS) == 0;
}

#define EACH_ITEM(list, item)                                                            \
  for (const struct torch_value *(item) = pointer_at((list)->payload, TORCH_LIST_ITEMS); \
       (item) != pointer_at((list)->payload, TORCH_LIST_ITEMS + sizeof(void *)); (item)++)

void torch_note_trained(uintptr_t address) {
  lock_take(&trained_lock);
  if (!table_find(&trained, address)) table_add(&trained, (struct table_entry){address, 0, 1});
  lock_release(&trained_lock);
}

static void read_view(const struct life_view *view) {
  if (!view->address) return;
  lifetimes_read(view);
  if (LIKELY(!lifetimes_pass_seems_untrained())) return;
  lock_take(&trained_lock);
  if (table_find(&trained, view->address)) lifetimes_pass_is_trained();
  lock_release(&trained_lock);
}

static void read_tensor(const struct torch_value *value) {
  if (value->tag != TORCH_TAG_TENSOR) return;
  struct life_view view = torch_view_of(value->payload);
  read_view(&view);
}

/* Slices are made by as_strided, whose second argument has their sizes. */
static void read_slice(const struct torch_value *inputs) {
  struct life_view view = torch_view_of(inputs[0].payload);
  int64_t bytes = view.bytes;
  for (size_t i = 0; i < view.shape.rank; i++) bytes /= view.shape.sizes[i];
  EACH_ITEM(&inputs[1], size) {
    if (size->tag != TORCH_TAG_INT || __builtin_mul_overflow(bytes, (int64_t)size->payload, &bytes))
      return;
  }
  if (bytes > 0 && bytes < view.bytes) read_view(&(struct life_view){view.address, .bytes = bytes});
}

INTERNAL void torch_begin_reads(const void *function);

void torch_begin_reads(const void *function) {
  const struct torch_value *inputs = pointer_at(function, inputs_offset);
  size_t count = (size_t)pointer_at(function, inputs_offset + sizeof(void *));
  const char *name = torch_name_of(function);
  GUARDED(guard) {
    /* Other events, such as an autograd.Function's, hold many operators. */
    if (!outermost && strncmp(name, "aten::", strlen("aten::")) == 0) {
      outermost = function;
      lifetimes_begin_operator();
    }
    for (const struct torch_value *input = inputs; input < inputs + count; input++) {
      read_tensor(input);
      if (is_list(input)) EACH_ITEM(input, item) read_tensor(item);
    }
    if (count > 1 && inputs->tag == TORCH_TAG_TENSOR && is_list(&inputs[1]) &&
        strcmp(name, "aten::as_strided") == 0)
      read_slice(inputs);
  }
}

START_CALLBACK(start_reads, torch_begin_reads)

static void end_reads(const void *function, void *context) {
  (void)context;
  if (function != outermost) return;
  outermost = NULL;
  GUARDED(guard) lifetimes_end_operator();
}

void torch_switch_reads(void) {
  if (LIKELY(lifetimes_are_watched() == LOAD(is_enabled)) || !inputs_offset ||
      !lock_try(&switch_lock))
    return;
  bool wanted = lifetimes_are_watched(), before = guard_begin_own_calls();
  (wanted ? enable : disable)(handle);
  guard_end_own_calls(before);
  STORE(is_enabled, wanted);
  lock_release(&switch_lock);
}

void torch_watch_reads(const struct link_map *library) {
  uint64_t (*add_callback)(struct torch_callback) = symbols_in_object(library, TORCH_ADD_CALLBACK);
  disable = symbols_in_object(library, TORCH_DISABLE_CALLBACK);
  enable = symbols_in_object(library, TORCH_ENABLE_CALLBACK);
  if (!disable || !enable) return;
  inputs_offset = torch_sequence_offset() + TORCH_INPUTS_AFTER_SEQUENCE;
  struct torch_callback callback = {(void (*)(void))start_reads, end_reads, 1.0,
                                    .needs_inputs = true};
  callback.scopes[TORCH_FUNCTION_SCOPE] = true;
  handle = add_callback(callback);
  STORE(is_enabled, true);
  lifetimes_reads_are_told();
}
