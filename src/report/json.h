/* The JSON report. Its keys are released: add to them, but change none. */
#pragma once

#include "base/buffer.h"
#include "report/model.h"

void report_write_json(struct buffer *out, const struct report *report);
