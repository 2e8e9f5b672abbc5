/* Counts each route's requests at each look, so that its leak has a rate of its own whatever the
 * mix of requests. */
#include <string.h>

#include "capture/writer.h"
#include "features/growth/record.h"

enum { ROUTE_SLOTS = 1021, MAX_PROBES = 32 }; /* a route without a slot has no rate of its own */

static struct route {
  uint32_t op; /* 0 for a free slot */
  int64_t requests;
  struct capture_route_requests *record;
} routes[ROUTE_SLOTS];
static bool has_routes;

void growth_note_request(const struct op *route) {
  for (uint32_t i = 0; i < MAX_PROBES; i++) {
    struct route *at = &routes[(route->id + i) % ROUTE_SLOTS];
    uint32_t op = LOAD(at->op);
    if (!op && __atomic_compare_exchange_n(&at->op, &op, route->id, false, __ATOMIC_RELAXED,
                                           __ATOMIC_RELAXED)) {
      op = route->id;
      STORE(has_routes, true);
    }
    if (op != route->id) continue;
    SHARED_ADD(at->requests, 1);
    return;
  }
}

static void add_record(struct route *route) {
  registry_lock();
  if ((route->record = capture_begin(RECORD_ROUTE_REQUESTS, sizeof *route->record))) {
    route->record->op = route->op;
    capture_commit();
  }
  registry_unlock();
}

void routes_look(size_t slot) {
  for (struct route *at = routes; LOAD(has_routes) && at < routes + ROUTE_SLOTS; at++) {
    int64_t requests = LOAD(at->requests);
    if (requests && !at->record) add_record(at);
    if (at->record) STORE(at->record->requests[slot], requests);
  }
}

void routes_restart(void) {
  if (has_routes) memset(routes, 0, sizeof routes);
  has_routes = false;
}
