/* Advice that follows from the counts. Each piece names the op and the bytes at stake. */
#pragma once

#include "report/model/model.h"

void advice_give(struct arena *arena, struct report_process *process);
