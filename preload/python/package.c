/* What the Python package calls through ctypes, beyond memspy.h. It is not a public API. */
#include "base/number.h"
#include "common/hook.h"
#include "record/ledger/notes.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

HOOK void memspy_python_begin(const char *name, uintptr_t key);
HOOK void memspy_python_end(uintptr_t key);
HOOK uint32_t memspy_python_child(const char *name);
HOOK void memspy_python_resume(uint32_t tag, uintptr_t key);
HOOK void memspy_python_untagged(const char *name, const char *type);
HOOK void memspy_python_show_size(int64_t bytes, struct number *shown);
HOOK const char *memspy_python_size(const char *text, int64_t *bytes);

void memspy_python_begin(const char *name, uintptr_t key) {
  if (key) GUARDED(guard) tags_begin_range(guard.thread, OP_TAG, name, key);
}

void memspy_python_end(uintptr_t key) {
  if (key) GUARDED(guard) tags_end_range(guard.thread, key);
}

/* The tag that memspy_python_begin would make current. */
uint32_t memspy_python_child(const char *name) {
  uint32_t tag = 0;
  GUARDED(guard) tag = tags_child(guard.thread, name)->id;
  return tag;
}

/* Makes that tag current, untimed, until memspy_python_end. */
void memspy_python_resume(uint32_t tag, uintptr_t key) {
  if (key)
    GUARDED(guard) tags_begin_borrowed(guard.thread, tag ? ops_by_id(tag) : NULL, key, false);
}

void memspy_python_untagged(const char *name, const char *type) {
  GUARDED(guard) {
    notes_warn(
        "tag_not_applied",
        "The tag \"%.60s\" was not applied: memspy.op cannot tag this %.60s without changing "
        "it. Put its calls in a `with` block.",
        name, type);
  }
}

const char *memspy_python_size(const char *text, int64_t *bytes) {
  return number_size_fault(text, bytes);
}

void memspy_python_show_size(int64_t bytes, struct number *shown) { *shown = number_bytes(bytes); }
