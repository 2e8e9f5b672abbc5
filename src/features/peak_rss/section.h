/* The one stage of peak_rss_section. */
#pragma once

#include "report/model/section.h"

void peak_rss_read(struct reader *reader);
