/* The one stage of fit_section. */
#pragma once

#include "report/model/section.h"

void fit_read(struct reader *reader);
