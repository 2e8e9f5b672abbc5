/* Says which routes of a server a leak grows under, and by how much for each of their requests. */
#include <string.h>

#include "features/growth/analyse.h"

/* A route with less than this part of a leak has only caught some of its noise. */
enum { SLIGHT_SHARE = 20 };

static const char *route_of(const struct leak_share *share) {
  return growth_innermost_tag(share->part, TAG_ROUTE);
}

double growth_steps_per_request(const struct judging *judging, const struct rise *rise,
                                const struct leak_share *share) {
  const struct report_history *history = judging->history;
  const char *name = judging->phase.kind == BY_STEPS ? route_of(share) : NULL;
  for (size_t i = 0; name && i < history->route_count; i++) {
    if (strcmp(history->routes[i].name, name) != 0) continue;
    double per_step = growth_rate_on(judging, rise, WORK_STEPS);
    double per_request = growth_rate_by(judging, rise, history->routes[i].requests);
    return per_step > 0 ? per_request / per_step : 0;
  }
  return 0;
}

static int by_size(const void *a, const void *b) {
  return COMPARE(((const struct leak_route *)b)->grown_bytes,
                 ((const struct leak_route *)a)->grown_bytes);
}

void growth_find_routes(struct arena *arena, struct report_leak *leak) {
  struct leak_route *routes = NULL;
  size_t count = 0;
  for (const struct leak_share *at = leak->shares; at < leak->shares + leak->share_count; at++) {
    double per_request = at->steps_per_request * (double)at->gain.per_step;
    if (per_request <= 0 || !at->is_counted) continue;
    size_t i = 0;
    while (i < count && strcmp(routes[i].route, route_of(at)) != 0) i++;
    if (i == count) ARENA_APPEND(arena, routes, count)->route = route_of(at);
    routes[i].grown_bytes = saturated_sum(routes[i].grown_bytes, at->gain.bytes);
    routes[i].bytes_per_request = saturated_sum(
        routes[i].bytes_per_request, (int64_t)LESSER(per_request + 0.5, (double)MAX_LEVEL_BYTES));
  }
  arena_sort(arena, routes, count, sizeof *routes, by_size);
  while (count && routes[count - 1].grown_bytes < leak->grown_bytes / SLIGHT_SHARE) count--;
  leak->routes = routes;
  leak->route_count = count;
}
