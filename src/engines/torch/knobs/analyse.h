#pragma once

#include "report/model/analysis.h"

void torch_advise_on_model(const struct analysis *analysis);
