/* The functions in C that the Python scripts of this folder call. */
#include "engines/cpython/api/scripts.h"

#include "engines/cpython/api/calls.h"
#include "engines/torch/watch/torch.h"
#include "facts/facts.h"
#include "features/dry_run/record.h"
#include "features/roles/record.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

/* Whether layers are to be named. */
FOR_PYTHON(may_attach) {
  TAKE("");
  bool wanted = false;
  GUARDED(guard) {
    wanted = recorder_has(FEATURE_LAYERS) && torch_is_accepted();
    if (wanted) notes_attached("layers");
  }
  return python_api.Py_BuildValue("i", wanted);
}

FOR_PYTHON(warn_of_layers) {
  const char *reason;
  TAKE("y", &reason);
  GUARDED(guard) notes_warn("layers_unnamed", "Some or all layers are not named: %s.", reason);
  return NONE;
}

FOR_PYTHON(warn_of_roles) {
  static bool has_warned;
  const char *reason;
  TAKE("y", &reason);
  if (__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED)) return NONE;
  GUARDED(guard) {
    notes_warn("roles_unread", "Some or all tensors could not be given their roles (%s).", reason);
  }
  return NONE;
}

FOR_PYTHON(work_began) {
  TAKE("");
  GUARDED(guard) facts_end_startup();
  return NONE;
}

/* In a DataLoader's worker, each batch is the work and a step. */
FOR_PYTHON(begin_batch) {
  const char *name;
  unsigned long key;
  TAKE("yk", &name, &key);
  GUARDED(guard) {
    facts_end_startup();
    facts_begin_tag(guard.thread, TAG_USER, 0, name, key);
  }
  return NONE;
}

FOR_PYTHON(end_batch) {
  unsigned long key;
  TAKE("k", &key);
  GUARDED(guard) {
    facts_end_tag(guard.thread, key);
    recorder_step(STEP_OF_PROGRAM);
  }
  return NONE;
}

FOR_PYTHON(begin_backward) {
  (void)arguments; /* those of the pass */
  torch_forget_sequence();
  torch_need_names(true);
  GUARDED(guard) facts_begin_phase(PHASE_BACKWARD);
  return NONE;
}

FOR_PYTHON(end_backward) {
  TAKE("");
  GUARDED(guard) torch_backward_ended();
  torch_need_names(false);
  return NONE;
}

FOR_PYTHON(name_again) {
  TAKE("");
  torch_end_pause();
  return NONE;
}

FOR_PYTHON(labels_due) {
  int phase;
  TAKE("i", &phase);
  enum labels labels = LABELS_NONE;
  GUARDED(guard) labels = roles_labels_due((enum phase)phase);
  /* Few rounds are watched, and each is of use only with its labels. */
  if (lifetimes_are_watched() && !roles_backward_is_open()) labels = LABELS_OF_ALL;
  return python_api.Py_BuildValue("i", labels);
}

FOR_PYTHON(labels_given) {
  int labels;
  TAKE("i", &labels);
  GUARDED(guard) roles_labels_given((enum labels)labels);
  return NONE;
}

/* label(role, packed addresses, count). Gives whether any lies in a mapped file. */
FOR_PYTHON(label) {
  int role, count;
  void *packed;
  TAKE("iSi", &role, &packed, &count);
  const void *addresses = python_api.PyBytes_AsString(packed);
  return python_api.Py_BuildValue("i", torch_label((enum role)role, addresses, count));
}

FOR_PYTHON(label_mapped) {
  int role, count;
  void *packed;
  TAKE("iSi", &role, &packed, &count);
  torch_label_mapped((enum role)role, (const void *)python_api.PyBytes_AsString(packed), count);
  return NONE;
}

FOR_PYTHON(is_watched) {
  TAKE("");
  return python_api.Py_BuildValue("i", lifetimes_are_watched());
}

/* The next three take the address of a TensorImpl. describe(tensor, name, flags) */
FOR_PYTHON(describe) {
  unsigned long tensor;
  const char *name;
  int flags;
  TAKE("kyi", &tensor, &name, &flags);
  struct life_view view = torch_view_of((const void *)tensor);
  if (flags & LIFE_STRAY) torch_strays_exist();
  GUARDED(guard) lifetimes_describe(&view, name, (enum life_flag)flags);
  return NONE;
}

FOR_PYTHON(note_trained) {
  unsigned long tensor;
  TAKE("k", &tensor);
  GUARDED(guard) torch_note_trained(torch_view_of((const void *)tensor).address);
  return NONE;
}

FOR_PYTHON(note_option) {
  const char *text;
  TAKE("y", &text);
  GUARDED(guard) lifetimes_note_option(text);
  return NONE;
}

FOR_PYTHON(strays_exist) {
  TAKE("");
  torch_strays_exist();
  return NONE;
}

FOR_PYTHON(see_input) {
  unsigned long tensor;
  int needs_gradient;
  void *object;
  TAKE("Okp", &object, &tensor, &needs_gradient);
  torch_learn_object(object, (const void *)tensor);
  torch_see_input((const void *)tensor, needs_gradient);
  return NONE;
}

FOR_PYTHON(await_step) {
  int awaits;
  TAKE("p", &awaits);
  torch_await_step(awaits);
  return NONE;
}

FOR_PYTHON(find_unmarked_step) {
  TAKE("");
  return torch_find_unmarked_step() ? NONE : NULL;
}

/* An object's own __dict__, whatever its class has put under that name, or None. */
FOR_PYTHON(members) {
  void *object;
  TAKE("O", &object);
  void *found = python_api.PyObject_GenericGetDict(object, NULL);
  if (!found) python_api.PyErr_Clear(); /* no code of the program's has run */
  return found ? found : NONE;
}

/* How many ranks this process stands for, 0 if only for itself, or None outside a dry run. */
FOR_PYTHON(dry_run_ranks) {
  TAKE("");
  const struct device_settings *settings = NULL;
  GUARDED(guard) settings = dry_run_settings();
  return settings ? python_api.Py_BuildValue("i", settings->ranks) : NONE;
}

/* guess(file, line, what, decides_size), with the texts as bytes. */
FOR_PYTHON(guess) {
  const char *file, *what;
  int line, decides_size;
  TAKE("yiyp", &file, &line, &what, &decides_size);
  GUARDED(guard) dry_run_see_guess(file, (uint32_t)line, what, decides_size);
  return NONE;
}

void *torch_python_functions(void) {
  static const struct python_function functions[] = {
      {"await_step", await_step, PYTHON_VARARGS},
      {"begin_backward", begin_backward, PYTHON_VARARGS},
      {"begin_batch", begin_batch, PYTHON_VARARGS},
      {"describe", describe, PYTHON_VARARGS},
      {"dry_run_ranks", dry_run_ranks, PYTHON_VARARGS},
      {"end_backward", end_backward, PYTHON_VARARGS},
      {"end_batch", end_batch, PYTHON_VARARGS},
      {"expect_plain_caches", torch_expect_plain_caches, PYTHON_VARARGS},
      {"find_unmarked_step", find_unmarked_step, PYTHON_VARARGS},
      {"guess", guess, PYTHON_VARARGS},
      {"instances_of", python_instances_of, PYTHON_VARARGS},
      {"instances_within", python_instances_within, PYTHON_VARARGS},
      {"is_watched", is_watched, PYTHON_VARARGS},
      {"label", label, PYTHON_VARARGS},
      {"label_mapped", label_mapped, PYTHON_VARARGS},
      {"labels_due", labels_due, PYTHON_VARARGS},
      {"labels_given", labels_given, PYTHON_VARARGS},
      {"layers_changed", torch_layers_changed, PYTHON_VARARGS},
      {"may_attach", may_attach, PYTHON_VARARGS},
      {"members", members, PYTHON_VARARGS},
      {"name_again", name_again, PYTHON_VARARGS},
      {"note_option", note_option, PYTHON_VARARGS},
      {"note_trained", note_trained, PYTHON_VARARGS},
      {"see_input", see_input, PYTHON_VARARGS},
      {"strays_exist", strays_exist, PYTHON_VARARGS},
      {"warn_of_layers", warn_of_layers, PYTHON_VARARGS},
      {"warn_of_roles", warn_of_roles, PYTHON_VARARGS},
      {"watch_layers", torch_watch_layers, PYTHON_VARARGS},
      {"watch_naming", torch_watch_naming, PYTHON_VARARGS},
      {"watch_optimizers", torch_watch_optimizers, PYTHON_ONE_ARGUMENT},
      {"watch_passes", torch_watch_passes, PYTHON_VARARGS},
      {"watch_roles", torch_watch_roles, PYTHON_VARARGS},
      {"work_began", work_began, PYTHON_VARARGS},
      {0}};
  return python_run("", functions);
}
