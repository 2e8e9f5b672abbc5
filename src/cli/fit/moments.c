#include "cli/fit/moments.h"

#include <math.h>

#include "cli/fit/align.h"

struct matching {
  struct arena *arena;
  const struct samples *samples;
  size_t last; /* the largest run */
  struct sequence sequences[CURVE_MAX_POINTS];
  struct moments *moments;
};

static double ratio_to(const struct samples *samples, size_t run) {
  return (double)samples_largest(samples)->size / (double)samples->items[run].size;
}

static int64_t bytes_of(const struct point *point) { return point->life ? point->life->bytes : 0; }

static const struct point *highest(struct sequence sequence, uint64_t key) {
  const struct point *best = NULL;
  for (const struct point *at = sequence.points; at < sequence.points + sequence.count; at++)
    if (at->key == key && (!best || at->level_bytes > best->level_bytes)) best = at;
  return best;
}

struct member {
  struct moment *moment;
  const struct point *point;
};

static int by_op_and_size(const void *a, const void *b) {
  const struct point *first = ((const struct member *)a)->point,
                     *second = ((const struct member *)b)->point;
  int order = COMPARE(first->key, second->key);
  return order ? order : COMPARE(bytes_of(first), bytes_of(second));
}

/* A block may lack a twin because that was too small. But if an equal block of its op has one, then
 * it is their number that grows. Gives the keys of such ops. */
static size_t find_loops(const struct matching *matching, struct moment *moments, size_t count,
                         uint64_t *keys) {
  struct member *members = ARENA_NEW(matching->arena, struct member, count);
  for (size_t i = 0; i < count; i++)
    members[i] = (struct member){&moments[i], moments[i].points[matching->last]};
  arena_sort(matching->arena, members, count, sizeof *members, by_op_and_size);
  size_t key_count = 0;
  for (size_t first = 0, end = 0; first < count; first = end) {
    size_t paired = 0;
    for (; end < count && !by_op_and_size(&members[first], &members[end]); end++)
      paired += members[end].moment->points[matching->last - 1] != NULL;
    if (!paired || paired == end - first) continue;
    for (size_t i = first; i < end; i++) members[i].moment->is_loose = true;
    uint64_t key = members[first].point->key;
    if (!key_count || keys[key_count - 1] != key) keys[key_count++] = key;
  }
  return key_count;
}

static void add_tops_of_loops(const struct matching *matching, size_t first) {
  struct moments *moments = matching->moments;
  uint64_t *keys = ARENA_NEW(matching->arena, uint64_t, moments->count - first);
  size_t key_count = find_loops(matching, moments->items + first, moments->count - first, keys);
  for (size_t i = 0; i < key_count; i++) {
    struct moment *top = ARENA_APPEND(matching->arena, moments->items, moments->count);
    for (size_t run = 0; run <= matching->last; run++)
      top->points[run] = highest(matching->sequences[run], keys[i]);
    top->at =
        (size_t)(top->points[matching->last] - samples_largest(matching->samples)->course.points);
    top->is_loose = true;
  }
}

static bool has_a_larger_block(struct sequence large, const struct point *const *twins) {
  for (size_t i = 0; i < large.count; i++)
    if (!twins[i] || bytes_of(twins[i]) != bytes_of(&large.points[i])) return true;
  return false;
}

static void match_stretch(struct matching *matching, const struct stretch *stretch) {
  const struct samples *samples = matching->samples;
  size_t last = matching->last, first = matching->moments->count;
  for (size_t run = 0; run <= last; run++) {
    const struct course *course = &samples->items[run].course;
    const struct stretch *own = course_find(course, stretch);
    if (!own) return;
    matching->sequences[run] =
        (struct sequence){course->points + own->first, own->end - own->first};
  }
  struct sequence large = matching->sequences[last];
  const struct point **twins[CURVE_MAX_POINTS];
  for (size_t run = 0; run < last; run++) {
    twins[run] = align(matching->arena, matching->sequences[run], large, ratio_to(samples, run));
    /* Otherwise start-up differs only by chance, which a curve would magnify. */
    if (stretch->step == STRETCH_STARTUP && !has_a_larger_block(large, twins[run])) return;
  }
  for (size_t i = 0; i < large.count; i++) {
    struct moment *moment =
        ARENA_APPEND(matching->arena, matching->moments->items, matching->moments->count);
    for (size_t run = 0; run < last; run++) moment->points[run] = twins[run][i];
    moment->points[last] = &large.points[i];
    moment->at = stretch->first + i;
  }
  add_tops_of_loops(matching, first);
}

/* A block that was born outside the matched stretches is taken to keep its size. */
static double *find_powers(const struct matching *matching) {
  const struct course *course = &samples_largest(matching->samples)->course;
  const struct moments *moments = matching->moments;
  double *at_points = ARENA_NEW(matching->arena, double, course->point_count);
  /* Backwards, so that a point's own moment has the last word over the top of its loop. */
  for (size_t i = moments->count; i--;) {
    const struct moment *moment = &moments->items[i];
    const struct point *point = moment->points[matching->last];
    at_points[moment->at] = NAN;
    for (size_t run = 0; run < matching->last && point->life; run++)
      if (moment->points[run] && moment->points[run]->life)
        at_points[moment->at] = align_power(align_growth(moment->points[run]->life, point->life),
                                            ratio_to(matching->samples, run));
  }
  double *powers = ARENA_NEW(matching->arena, double, course->span_count);
  for (size_t i = 0; i < course->span_count; i++) {
    const struct span *span = &course->spans[i];
    if (course->points[span->first].life == span->life) powers[i] = at_points[span->first];
  }
  return powers;
}

struct moments moments_match(struct arena *arena, const struct samples *samples) {
  struct moments moments = {0};
  struct matching matching = {arena, samples, samples->count - 1, .moments = &moments};
  const struct course *course = &samples_largest(samples)->course;
  for (size_t i = 0; i < course->stretch_count; i++)
    match_stretch(&matching, &course->stretches[i]);
  moments.powers = find_powers(&matching);
  return moments;
}
