#include "record/observer.h"

const struct observer cuda_observer = {0};
