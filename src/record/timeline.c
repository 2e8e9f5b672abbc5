#include "record/observer.h"

const struct observer timeline_observer = {0};
