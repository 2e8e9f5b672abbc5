/* The stages of weights_section. */
#pragma once

#include "report/model/section.h"

void weights_read(struct reader *reader);
void weights_analyse(const struct analysis *analysis);
