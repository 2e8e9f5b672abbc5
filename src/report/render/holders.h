/* The default table of who held a space's peak. */
#pragma once

#include "report/render/page.h"

void holders_write(struct page *page, const struct report_space *space);
