#include "report/model/engine.h"

#include <string.h>

bool engine_ran(const struct report_engine *engine, const struct report_process *process) {
  for (size_t i = 0; engine->attached && i < process->attached_count; i++)
    if (strncmp(process->attached[i], engine->attached, strlen(engine->attached)) == 0) return true;
  return false;
}
