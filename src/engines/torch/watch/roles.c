/* Asks _memspy_roles.py for the labels of tensors, and passes them on to features/roles. */
#include "engines/cpython/api/calls.h"
#include "engines/torch/watch/torch.h"
#include "facts/facts.h"
#include "features/roles/record.h"
#include "record/blocks/mappings.h"
#include "record/threads/guard.h"

static void *give_labels, *notice_optimizer;

/* watch_roles(give_labels, notice_optimizer) */
void *torch_watch_roles(void *self, void *arguments) {
  (void)self;
  if (!python_api.PyTuple_GetItem(arguments, 1)) return NULL;
  bool started = false;
  GUARDED(guard) started = torch_sees_operators() && facts_model_exists("libc10.so");
  if (started) {
    python_api.Py_IncRef(arguments);
    give_labels = python_api.PyTuple_GetItem(arguments, 0);
    notice_optimizer = python_api.PyTuple_GetItem(arguments, 1);
  }
  return python_api.Py_BuildValue("i", started);
}

/* Returns false if an exception of the program's has interrupted the call. */
static bool settle(void *returned) {
  python_api.Py_DecRef(returned);
  return !python_api.PyErr_Occurred();
}

void *torch_label_result(void *result) {
  enum labels labels = LABELS_NONE;
  if (result && give_labels) GUARDED(guard) labels = roles_labels_due(PHASE_FORWARD);
  if (labels == LABELS_OF_CACHES && torch_label_cache_quickly(result)) {
    GUARDED(guard) roles_labels_given(labels);
    return result;
  }
  if (!labels || settle(python_call_unseen(give_labels, "(iO)", labels, result))) return result;
  python_api.Py_DecRef(result);
  return NULL;
}

bool torch_notice_optimizer(void *optimizer) {
  GUARDED(guard) roles_optimizer_exists();
  return !notice_optimizer || settle(python_call_unseen(notice_optimizer, "(O)", optimizer));
}

static bool is_mapped(uintptr_t address) {
  enum mapping_kind kind = mappings_find(address).kind;
  return kind == MAPPING_FILE || kind == MAPPING_SHARED;
}

bool torch_label(enum role role, const uint64_t *addresses, int count) {
  bool any_mapped = false;
  GUARDED(guard) {
    for (int i = 0; i < count; i++) {
      if (addresses[i] && !roles_label(addresses[i], role) && !any_mapped)
        any_mapped = is_mapped(addresses[i]);
    }
  }
  return any_mapped;
}

void torch_label_mapped(enum role role, const uint64_t *addresses_then_bytes, int count) {
  GUARDED(guard) {
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++)
      if (is_mapped(addresses_then_bytes[i])) bytes += addresses_then_bytes[count + i];
    roles_note_mapped(role, (int64_t)bytes);
  }
}

void torch_making_gradients(bool active) {
  roles_local.making = active ? ROLE_GRADIENTS : ROLE_OTHER;
}
