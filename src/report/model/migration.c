#include "report/model/migration.h"

#include <string.h>

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* How each warning began while warnings had no ids. New or reworded ones do not belong here. */
static const struct {
  const char *start, *id;
} old_warnings[] = {
    {"MEMSPY_STACKS has no effect", "stacks_need_capture"},
    {"Some CUDA memory was not counted", "cuda_device_unknown"},
    {"Kernel names longer", "kernel_name_cut"},
    {"Some kernels were not", "too_many_kernels"},
    {"memspy_kernel_record ignored", "bad_kernel_figures"},
    {"Resident memory could not", "resident_unmeasured"},
    {"Some spaces were not", "too_many_spaces"},
    {"The program installed a seccomp", "seccomp"},
    {"The program has a sanitizer", "sanitizer"},
    {"A pool reported a block", "bad_pool_block"},
    {"memspy_pool_release was", "bad_pool_release"},
    {"The heap is not watched", "heap_unwatched"},
    {"NVTX ranges are not", "nvtx_claimed"},
    {"The program has sparse", "cuda_sparse_arrays"},
    {"The sizes of CUDA arrays", "cuda_arrays_estimated"},
    {"CUDA arrays of format", "cuda_array_format"},
    {"The driver gave no name", "kernels_unnamed"},
    {"Some calls of cudaMalloc", "cuda_calls_unseen"},
    {"Two libraries provide", "cuda_calls_unseen"},
    {"The program looked up", "cuda_calls_unseen"},
    {"Some or all layers", "layers_unnamed"},
    {"Operators and layers are not", "operators_unnamed"},
    {"Operators are not named", "operators_unnamed"},
    {"Call stacks were given up", "stacks_abandoned"},
    {"Blocks whose call stack", "too_many_stacks"},
    {"This process has not marked", "end_unknown"},
    {"The capture file could not", "capture_incomplete"},
    {"Unseen calls, from", "calls_in_signal_handlers"},
    {"Calls dropped because", "calls_dropped"},
    {"Frees of unknown", "unknown_frees"},
    {"Blocks whose free", "missed_frees"},
    {"Names longer than", "name_cut"},
    {"NULL or empty", "name_missing"},
    {"Tags dropped beyond", "tags_too_deep"},
    {"Uses of ops dropped", "too_many_ops"},
    {"Pops without", "extra_pops"},
    {"Tags still open", "open_tags"},
    {"Adoptions of a tag", "unknown_tags"},
    {"There were more warnings", "too_many_warnings"},
    {"MEMSPY_", "bad_variable"},
    {"torch:cuda:", "tensor_count_differs"},
    {"/", "no_symbols"},
};

const char *migrate_warning(const char *text) {
  for (size_t i = 0; i < COUNT_OF(old_warnings); i++)
    if (starts_with(text, old_warnings[i].start)) return old_warnings[i].id;
  return "other";
}

enum tag_kind migrate_tag_kind(enum tag_kind above, const char *name) {
  if (above == TAG_AUTOGRAD) return TAG_OPERATOR;
  if (strcmp(name, "autograd") == 0) return TAG_AUTOGRAD;
  /* Outside a layer, "app::serve" is more likely a C++ function than an extension's operator. */
  bool has_namespace = *name >= 'a' && *name <= 'z' && strstr(name, "::");
  if (starts_with(name, "aten::") || (has_namespace && above != TAG_USER))
    return above == TAG_OPERATOR || above == TAG_HELPER ? TAG_HELPER : TAG_OPERATOR;
  return strchr(name, '.') && !strpbrk(name, " #") ? TAG_LAYER : TAG_USER;
}

void migrate_path(struct arena *arena, struct report_path *path) {
  enum tag_kind *kinds = ARENA_NEW(arena, enum tag_kind, path->depth);
  for (size_t i = 0; i < path->depth; i++)
    kinds[i] = migrate_tag_kind(i ? kinds[i - 1] : TAG_USER, path->names[i]);
  path->kinds = kinds;
}

static const struct {
  const char *start;
  tag_role role;
} old_ranges[] = {
    {"Optimizer.", TAG_GIVES | ROLE_TEMPORARIES},
    {"enumerate(DataLoader)", TAG_GIVES | ROLE_OTHER},
    {"FSDP::all_gather", TAG_GIVES | ROLE_WEIGHTS},
    {"FSDP::cast_forward", TAG_GIVES | ROLE_ACTIVATIONS},
    {"FSDP::pre_forward", TAG_GIVES | ROLE_WEIGHTS},
    {"FSDP::pre_backward", TAG_GIVES | ROLE_WEIGHTS},
    {"FullyShardedDataParallel._pre_", TAG_GIVES | ROLE_WEIGHTS},
    {"Torch-Compiled Region", TAG_SUGGESTS | ROLE_ACTIVATIONS},
    {"CompiledFunction", TAG_SUGGESTS | ROLE_ACTIVATIONS},
};

tag_role migrate_tag_role(enum tag_kind kind, const char *name) {
  for (size_t i = 0; kind == TAG_USER && i < COUNT_OF(old_ranges); i++)
    if (starts_with(name, old_ranges[i].start)) return old_ranges[i].role;
  return 0;
}

static enum space_source infer_source(const char *name) {
  if (strcmp(name, "heap") == 0) return SOURCE_MALLOC;
  if (strcmp(name, "mmap") == 0) return SOURCE_MMAP;
  return strcmp(name, "shared") == 0 ? SOURCE_SHARED : SOURCE_OTHER;
}

static void infer_space(struct report_space *space) {
  const char *name = space->name;
  if (starts_with(name, "torch:cuda:")) {
    space->kind = SPACE_DEVICE_POOL;
    space->inside = name + strlen("torch:");
  } else if (starts_with(name, "cuda:") && strcmp(name, "cuda:pinned") != 0) {
    space->kind = SPACE_DEVICE;
  } else {
    space->kind = starts_with(name, "pool:") ? SPACE_POOL : SPACE_HOST;
  }
}

void migrate_process(struct arena *arena, struct report_process *process) {
  for (size_t i = 0; i < process->space_count; i++) {
    struct report_space *space = &process->spaces[i];
    if (space->kind == SPACE_UNSTATED) infer_space(space);
    if (space->kind == SPACE_HOST && !space->source) space->source = infer_source(space->name);
  }
  if (!process->warning_ids)
    for (size_t i = 0, count = 0; i < process->warning_count; i++)
      *ARENA_APPEND(arena, process->warning_ids, count) = migrate_warning(process->warnings[i]);
}
