/* JAX's part of the report. */
#pragma once

#include "report/model/engine.h"

struct report_donation {
  const char *function, *arguments, *option;
  int64_t bytes;
};

struct reader;
void jax_read(struct reader *reader);
