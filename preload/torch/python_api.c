/* What the code in src/python calls through ctypes, beyond memspy.h. It is not a public API. */
#include "common/hook.h"
#include "engines/torch/watch/torch.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

HOOK void memspy_range_begin(const char *name, uintptr_t key);
HOOK void memspy_range_end(uintptr_t key);
HOOK uint32_t memspy_op_child(const char *name);
HOOK void memspy_range_resume(uint32_t tag, uintptr_t key);
HOOK int memspy_layers_attach(void);
HOOK void memspy_layers_warn(const char *reason);
HOOK void memspy_work_began(void);

void memspy_range_begin(const char *name, uintptr_t key) {
  if (key) GUARDED(guard) tags_begin_range(guard.thread, OP_TAG, name, key);
}

void memspy_range_end(uintptr_t key) {
  if (key) GUARDED(guard) tags_end_range(guard.thread, key);
}

/* The tag that memspy_range_begin would make current. */
uint32_t memspy_op_child(const char *name) {
  uint32_t tag = 0;
  GUARDED(guard) tag = tags_child(guard.thread, name)->id;
  return tag;
}

/* Makes that tag current, untimed, until memspy_range_end. */
void memspy_range_resume(uint32_t tag, uintptr_t key) {
  if (key)
    GUARDED(guard) tags_begin_borrowed(guard.thread, tag ? ops_by_id(tag) : NULL, key, false);
}

/* Returns whether layers are to be named. */
int memspy_layers_attach(void) {
  bool wanted = false;
  GUARDED(guard) {
    wanted = recorder_has(FEATURE_LAYERS) && torch_is_accepted();
    if (wanted) notes_attached("layers");
  }
  return wanted;
}

void memspy_layers_warn(const char *reason) {
  GUARDED(guard) notes_warn("layers_unnamed", "Some or all layers are not named: %s.", reason);
}

void memspy_work_began(void) { GUARDED(guard) torch_end_startup(); }
