/* Notices PyTorch, and decides whether to attach. Its libraries register their allocators from
 * their constructors, so that call comes before any operator, in Python and in C++, and costs
 * nothing later. */
#include "engines/torch/watch/abi.h"
#include "engines/torch/watch/torch.h"
#include "loader/symbols.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

static bool seen, accepted;

bool torch_is_accepted(void) { return LOAD(accepted); }

static int read_number(const char **text) {
  int number = 0;
  for (; **text >= '0' && **text <= '9' && number < 1000; ++*text)
    number = number * 10 + (**text - '0');
  return number;
}

static bool is_checked(const char *version) {
  if (!version || read_number(&version) != TORCH_MAJOR || *version++ != '.') return false;
  int minor = read_number(&version);
  return minor >= TORCH_OLDEST_MINOR && minor <= TORCH_NEWEST_MINOR;
}

static void attach(const struct link_map *library) {
  bool operators = false, layers = false;
  GUARDED(guard) operators = recorder_has(FEATURE_TORCH), layers = recorder_has(FEATURE_LAYERS);
  if (!operators && !layers) return;

  bool before = guard_begin_own_calls();
  const char *version = torch_version(library);
  bool checked = is_checked(version), allowed = checked || recorder.options.any_torch;
  bool attached = allowed && operators && torch_watch_operators(library);
  if (attached) torch_watch_backward(library);
  if (attached && checked) torch_watch_reads(library);
  if (attached && checked) torch_note_operators_library(library);
  guard_end_own_calls(before);
  STORE(accepted, allowed);

  if (!version) version = "of an unknown version";
  GUARDED(guard) {
    if (attached) torch_operators_attached();
    if (attached) notes_attached("torch %s%s", version, checked ? "" : " (unchecked)");
    if (!allowed) {
      notes_warn("operators_unnamed",
                 "Operators and layers are not named: this is PyTorch %s, and memspy was checked "
                 "against %d.%d to %d.%d. Set MEMSPY_TORCH_VERSIONS=any to try anyway, at the risk "
                 "of a crash.",
                 version, TORCH_MAJOR, TORCH_OLDEST_MINOR, TORCH_MAJOR, TORCH_NEWEST_MINOR);
    } else if (operators && !attached) {
      notes_warn("operators_unnamed",
                 "Operators are not named: PyTorch %s lacks a function that memspy needs.",
                 version);
    }
  }
}

void torch_notice_library(const struct link_map *library) {
  if (library && symbols_in_object(library, TORCH_ADD_CALLBACK) &&
      !__atomic_exchange_n(&seen, true, __ATOMIC_RELAXED))
    attach(library);
}
