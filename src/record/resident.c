#include "record/observer.h"

const struct observer resident_observer = {0};
