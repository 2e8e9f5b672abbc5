#pragma once

#include "report/render/page.h"

/* What the space's peak was made of, and each phase's peak. Nothing, if it holds no model. */
void roles_write_text(struct page *page, const struct report_space *space);
