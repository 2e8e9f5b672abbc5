#include "record/observer.h"

const struct observer growth_observer = {0};
