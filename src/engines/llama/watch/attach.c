/* An object is noticed after those that it depends on, so a function is known before its users. */
#include <string.h>

#include "engines/llama/watch/llama.h"
#include "loader/patch.h"
#include "loader/symbols.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

struct ggml_queries ggml;
static bool has_hooks, has_second_copy;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define EACH_HOOK(hook) for (struct llama_hook *hook = llama_hooks; (hook)->name; (hook)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_loaded(const struct llama_hook *hook) {
  const struct link_map *object = hook->real ? symbols_object_at(hook->real) : NULL;
  return object && symbols_in_object(object, hook->name) == hook->real;
}

static struct llama_hook *hook_for(struct patch_import import) {
  if (!import.is_for_calls) return NULL;
  EACH_HOOK(hook) {
    if (*hook->name == *import.name && strcmp(hook->name, import.name) == 0) return hook;
  }
  return NULL;
}

static void note_import(struct patch_import import, void *imported) {
  const struct llama_hook *hook = hook_for(import);
  if (hook) *(uint64_t *)imported |= (uint64_t)1 << (hook - llama_hooks);
}

/* A library that was linked with -Bsymbolic calls itself directly. */
static bool can_follow_buffers(const struct link_map *object, struct ggml_queries *queries) {
  uint64_t imported = 0;
  bool has_all = true;
  patch_each_import(object, note_import, &imported);
  EACH_HOOK(hook) has_all &= !hook->is_called_within || imported >> (hook - llama_hooks) & 1;
#define FIND(result, name, ...) has_all &= (queries->name = symbols_in_object(object, #name)) != 0;
  GGML_EACH_QUERY(FIND)
  return has_all;
}

static void take_functions(const struct link_map *object, bool is_ggml) {
  bool is_wanted = false, is_second = false;
  GUARDED(guard) is_wanted = recorder_has(FEATURE_GGML);
  if (!is_wanted) return;
  EACH_HOOK(hook) {
    const void *found = symbols_in_object(object, hook->name);
    is_second |= found && found != hook->real && is_loaded(hook);
  }
  has_second_copy |= is_second;
  struct ggml_queries queries;
  bool follows_buffers = is_ggml && !is_second && can_follow_buffers(object, &queries);
  if (follows_buffers) ggml = queries;
  EACH_HOOK(hook) {
    void *found = is_second ? NULL : symbols_in_object(object, hook->name);
    if (found) hook->real = follows_buffers || !hook->is_for_buffers ? found : NULL;
  }
  has_hooks = true;
  GUARDED(guard) {
    if (follows_buffers) notes_attached("ggml");
    if (is_ggml && !follows_buffers)
      notes_warn("buffers_unnamed", "The buffers and tensors of %s are not named: %s.",
                 *object->l_name ? symbols_object_name(object) : "the program",
                 is_second ? "memspy follows only the first copy of ggml"
                           : "it is too old, or was linked to call its own functions directly");
  }
}

/* A slot that is bound lazily still points into its own object. Which of two copies the loader
 * would give it depends on the flags of each dlopen, so it is then left alone. */
static bool leads_to_real(const struct link_map *object, const struct llama_hook *hook,
                          const void *target) {
  if (target == hook->real) return true;
  if (has_second_copy || symbols_object_at(target) != object ||
      target == symbols_in_object(object, hook->name))
    return false;
  const void *first = symbols_first(hook->name);
  return (first ? first : symbols_for_caller(target, hook->name)) == hook->real;
}

static void *replacement(const struct link_map *object, struct patch_import import) {
  const struct llama_hook *hook = hook_for(import);
  return hook && hook->real && leads_to_real(object, hook, *import.slot) ? hook->hook : NULL;
}

void llama_notice_object(const struct link_map *object) {
  bool is_ggml = symbols_in_object(object, "ggml_backend_buft_alloc_buffer");
  if (is_ggml || symbols_in_object(object, "llama_decode")) take_functions(object, is_ggml);
  if (!has_hooks || patch_redirect(object, replacement)) return;
  GUARDED(guard) {
    notes_warn("buffers_unnamed",
               "Some of ggml's buffers may not be named: the kernel refused to let memspy change "
               "the imports of %s.",
               *object->l_name ? symbols_object_name(object) : "the program");
  }
}
