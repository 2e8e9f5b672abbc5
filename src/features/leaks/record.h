/* What the rest of the process may learn of growth while the program runs. The observer event
 * `growth` says when to ask. */
#pragma once

#include "features/leaks/format.h"

struct leak_suspect {
  uint64_t site; /* as leaks_site_of gives it */
  int64_t grown_bytes;
  int64_t before_bytes; /* what it held when the rise began */
};

/* The sites that had grown most at the last `growth` event, largest first. Call it inside a guard.
 * Returns how many it gave, which is 0 while another thread takes a sample. */
size_t leaks_suspects(struct leak_suspect *out, size_t capacity);

/* The report calls this site's growth a KV cache, and needs no keeper for it. */
bool leaks_is_kv_cache(uint64_t site);
