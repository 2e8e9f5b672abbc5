/* The report as one web page that needs no network. */
#pragma once

#include "base/buffer.h"
#include "report/model.h"

void html_write(struct buffer *out, const struct report *report);
