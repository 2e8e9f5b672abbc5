#include "engines/torch/knobs/analyse.h"

#include "engines/torch/analyse_cache.h"
#include "engines/torch/section.h"

void torch_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  for (size_t id = 0; id < process->space_count; id++)
    if (process->spaces[id].tensors)
      torch_analyse_cache(analysis->arena, process, &process->spaces[id]);
  /* Another engine may state roles too, and PyTorch's knobs would not help it. */
  if (engine_ran(&torch_engine, process)) torch_advise_on_model(analysis);
}
