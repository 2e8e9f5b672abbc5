/* Notices ONNX Runtime's library or its Python module, and attaches to what it finds in them. */
#include "engines/onnxruntime/watch/onnxruntime.h"
#include "loader/classes.h"
#include "loader/symbols.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

struct attached {
  bool nodes, allocators, runs;
};

static struct attached watch_classes(const struct patch_image *image) {
  struct classes classes = classes_of(image);
  struct class_table table = {0}, arena = {0}, plain = {0};
  size_t kernels = 0, watched = 0;
  while (classes_next(&classes, &table)) {
    if (classes_is(&table, "N11onnxruntime8BFCArenaE")) arena = table;
    if (classes_is(&table, "N11onnxruntime12CPUAllocatorE")) plain = table;
  }
  /* Without both, this is no build that memspy knows, whatever its other classes are called. */
  if (!arena.methods || !plain.methods ||
      !ort_watch_allocators(arena.methods, plain.methods,
                            classes_is_for(&classes, &arena, "N11onnxruntime15IArenaAllocatorE")))
    return (struct attached){0};
  for (table.methods = NULL; classes_next(&classes, &table);) {
    if (!classes_is_for(&classes, &table, "N11onnxruntime8OpKernelE")) continue;
    kernels++;
    watched += ort_watch_kernel(table.methods);
  }
  return (struct attached){.nodes = kernels && watched == kernels, .allocators = true};
}

static void tell(struct attached attached, const char *version) {
  if (version && (attached.runs || attached.allocators)) notes_attached("onnxruntime %s", version);
  if (!attached.allocators) {
    notes_warn("operators_unnamed",
               "ONNX Runtime's nodes and weights are not named: this build lacks RTTI, or memspy "
               "does not know its classes.%s",
               attached.runs && ort_api_has_totals() ? " Its arena has only totals." : "");
  } else if (!attached.nodes) {
    notes_warn("operators_unnamed",
               "ONNX Runtime's nodes are not named: memspy cannot follow this build's kernels.");
  }
  if (version && !attached.runs)
    notes_warn("runs_unseen",
               "The runs of ONNX Runtime %s are not steps: memspy follows one copy of version 1.",
               version);
}

void ort_notice_object(const struct link_map *object) {
  const void *get_base = symbols_in_object(object, "OrtGetApiBase");
  if (!get_base && !symbols_in_object(object, "PyInit_onnxruntime_pybind11_state")) return;
  bool is_wanted = false;
  GUARDED(guard) is_wanted = recorder_has(FEATURE_ONNXRUNTIME);
  if (!is_wanted) return;
  struct patch_image image = patch_image_of(object);
  const char *version = get_base ? ort_api_version(&image, get_base) : NULL;
  /* Another library may export that function and pass its calls on. */
  if (get_base && !version) return;
  struct attached attached = {0};
  if (patch_unseal(&image)) {
    attached = watch_classes(&image);
    attached.runs = get_base && ort_watch_api(&image, get_base, !attached.allocators);
    patch_seal(&image);
  }
  GUARDED(guard) tell(attached, version);
}
