#include "record/observer.h"

const struct observer holes_observer = {0};
