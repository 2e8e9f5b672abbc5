/* Tells features/roles of PyTorch's phases, and passes on the labels that
 * src/python/site/_memspy_roles.py reads. The exported functions are no public API. */
#include "engines/cpython/interpreter/calls.h"
#include "engines/torch/watch/abi.h"
#include "engines/torch/watch/torch.h"
#include "features/roles/record.h"
#include "loader/symbols.h"
#include "record/blocks/mappings.h"
#include "record/ledger/notes.h"
#include "record/threads/guard.h"

static void *give_labels, *notice_optimizer;

/* watch_roles(give_labels, notice_optimizer) */
void *torch_watch_roles(void *self, void *arguments) {
  (void)self;
  if (!python_api.PyTuple_GetItem(arguments, 1)) return NULL;
  bool started = false;
  GUARDED(guard) started = torch_sees_operators() && roles_start();
  if (started) {
    python_api.Py_IncRef(arguments);
    give_labels = python_api.PyTuple_GetItem(arguments, 0);
    notice_optimizer = python_api.PyTuple_GetItem(arguments, 1);
  }
  return python_api.Py_BuildValue("i", started);
}

/* Only an exception that is for the program, such as KeyboardInterrupt, is left set. */
static bool settle(void *returned) {
  python_api.Py_DecRef(returned);
  if (returned) return true;
  if (!python_api.PyErr_ExceptionMatches(*python_api.exception_type)) return false;
  python_api.PyErr_Clear();
  return true;
}

void *torch_label_result(void *result) {
  enum labels labels = LABELS_NONE;
  if (result && give_labels) GUARDED(guard) labels = roles_labels_due(PHASE_FORWARD);
  if (!labels || settle(python_call_unseen(give_labels, "(iO)", labels, result))) return result;
  python_api.Py_DecRef(result);
  return NULL;
}

bool torch_notice_optimizer(void *optimizer) {
  GUARDED(guard) roles_optimizer_exists();
  return !notice_optimizer || settle(python_call_unseen(notice_optimizer, "(O)", optimizer));
}

__attribute__((visibility("default"))) void memspy_backward_begin(void);
__attribute__((visibility("default"))) int memspy_backward_end(void);
__attribute__((visibility("default"))) int memspy_roles_due(int phase);
__attribute__((visibility("default"))) void memspy_roles_given(int labels);
__attribute__((visibility("default"))) int memspy_roles_label(int role, const uint64_t *addresses,
                                                              int count);
__attribute__((visibility("default"))) void memspy_roles_mapped(
    int role, const uint64_t *addresses_then_bytes, int count);
__attribute__((visibility("default"))) void memspy_roles_warn(const char *reason);

void memspy_backward_begin(void) {
  torch_forget_sequence();
  GUARDED(guard) roles_begin(PHASE_BACKWARD);
}

/* These two return the labels that are due. */
int memspy_backward_end(void) {
  GUARDED(guard) roles_end(PHASE_BACKWARD);
  return memspy_roles_due(PHASE_BACKWARD);
}

int memspy_roles_due(int phase) {
  enum labels labels = LABELS_NONE;
  GUARDED(guard) labels = roles_labels_due((enum phase)phase);
  return (int)labels;
}

void memspy_roles_given(int labels) { GUARDED(guard) roles_labels_given((enum labels)labels); }

static bool is_mapped(uintptr_t address) {
  enum mapping_kind kind = mappings_find(address).kind;
  return kind == MAPPING_FILE || kind == MAPPING_SHARED;
}

/* Returns whether any lies in a mapped file. */
int memspy_roles_label(int role, const uint64_t *addresses, int count) {
  bool any_mapped = false;
  GUARDED(guard) {
    for (int i = 0; i < count; i++)
      if (addresses[i] && !roles_label(addresses[i], (enum role)role) && !any_mapped)
        any_mapped = is_mapped(addresses[i]);
  }
  return any_mapped;
}

void memspy_roles_mapped(int role, const uint64_t *addresses_then_bytes, int count) {
  GUARDED(guard) {
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++)
      if (is_mapped(addresses_then_bytes[i])) bytes += addresses_then_bytes[count + i];
    roles_note_mapped((enum role)role, (int64_t)bytes);
  }
}

void memspy_roles_warn(const char *reason) {
  static bool has_warned;
  if (__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) return;
  GUARDED(guard) {
    notes_warn("roles_unread", "Some or all tensors could not be given their roles (%s).", reason);
  }
}

void torch_making_gradients(bool active) {
  roles_local.making = active ? ROLE_GRADIENTS : ROLE_OTHER;
}
