#include "cli/symbolise.h"

void symbolise_process(struct arena *arena, struct report_process *process) {
  (void)arena, (void)process;
}
