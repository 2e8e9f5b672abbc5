#include "record/observer.h"

const struct observer stacks_observer = {0};
