/* What is known of model hubs and experiment trackers. */
#pragma once

#include "base/buffer.h"

/* Sets trackers to offline. Hubs are too, or with `network` their download caches may grow. */
void services_prepare(struct arena *arena, bool network);
