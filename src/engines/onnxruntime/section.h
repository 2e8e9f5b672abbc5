#pragma once

#include "report/model/section.h"

void ort_read(struct reader *reader);
void ort_analyse(const struct analysis *analysis);
