/* What the analyses of growth share. analyse.c and analyse_outside.c find the parts that leak,
 * analyse_causes.c makes one leak of those with one cause, and analyse_advice.c says what to do.
 * Between the last two, each engine may say what it knows of a leak. */
#pragma once

#include "features/growth/model.h"
#include "report/model/analysis.h"
#include "report/model/sites.h"

/* Parts that are judged as one series, such as the sites of one line. */
struct group {
  const struct report_part **parts;
  size_t count;
  int64_t bytes[MAX_LOOKS];
  int64_t estimated_bytes; /* of a series that is exact but for some stretches */
  struct rise rise;
};

struct groups {
  struct group *items;
  size_t count;
};

/* One phase of one history, and what has been found so far in all of them. */
struct judging {
  const struct analysis *analysis;
  const struct report_history *history;
  struct groups lines;
  struct run_phase phase;
  struct leak_share *shares;
  size_t share_count;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first argument */
#define EACH_LINE(line, judging, in)                                           \
  for (struct group *line = (judging)->lines.items;                            \
       line && line < (judging)->lines.items + (judging)->lines.count; line++) \
    if ((*line->parts)->space == (in))
/* NOLINTEND(bugprone-macro-parentheses) */

/* analyse.c: sets the group's rise, and returns its finding. */
enum leak_finding growth_judge(const struct judging *judging, struct group *group);

/* analyse_rests.c: the small blocks of a space, once its lines have been judged. */
void growth_judge_rests(struct judging *judging, const struct report_space *space);

/* analyse_groups.c */

/* The sites of each line or, without one, of each op. Each space and each kind has its own groups,
 * and so have samples. */
struct groups growth_find_lines(const struct analysis *analysis, struct report_history *history);
void growth_add_to_group(struct arena *arena, struct group *group, const struct report_part *part);
void growth_add_parts(const struct judging *judging, struct group *group,
                      const struct report_part **parts, size_t count);

/* The sites of a group's parts, as one. */
struct report_site growth_add_up_sites(const struct group *line);

/* Bytes for each unit of a clock: the median of the slopes between all pairs of stairs. The second
 * takes a reading for each look. */
double growth_rate_on(const struct judging *judging, const struct rise *rise,
                      enum work_clock clock);
double growth_rate_by(const struct judging *judging, const struct rise *rise,
                      const int64_t *readings);

/* What a series gained in the rise that was found in it. */
struct gain growth_measure(const struct judging *judging, const struct group *group);
struct gain growth_scale(struct gain gain, int64_t bytes);

/* Shares a gain out among the parts of `among`, by what survives of each in `rise`. `like` has what
 * the shares have in common; without a place there, each has its own. */
void growth_share_out(struct judging *judging, const struct group *among, const struct rise *rise,
                      struct leak_share like);

/* Says that a rise is neither a leak nor ruled out, unless another is. */
void growth_add_doubt(const struct judging *judging, const char *space, const struct rise *rise);

/* analyse_outside.c */

void growth_judge_outside(struct judging *judging);

/* analyse_causes.c */

/* Sets the process's leaks. */
void growth_find_causes(const struct analysis *analysis, struct leak_share *shares, size_t count);

/* Sets the leak's figures, its place, its ops and its keeper from its shares. */
void growth_describe(const struct analysis *analysis, struct report_leak *leak);

/* Moves a share to the end of another leak's. Describe both afterwards, and then sort the leaks,
 * which drops those that have no share left. */
void growth_move_share(struct arena *arena, struct report_leak *from, size_t index,
                       struct report_leak *to);
void growth_sort_leaks(const struct analysis *analysis);

/* Sets the path, the library and is_spread. */
void growth_name_ops(struct report_leak *leak, const struct leak_share *shares, size_t count);

/* analyse_routes.c */

double growth_steps_per_request(const struct judging *judging, const struct rise *rise,
                                const struct leak_share *share);
/* Sets the leak's routes, once its figures are set. */
void growth_find_routes(struct arena *arena, struct report_leak *leak);

/* analyse_advice.c */

/* Gives the advice `backlog` if the line's blocks waited in a queue. One that drained is no leak.
 */
void growth_find_backlog(const struct judging *judging, struct group *line);

void growth_advise(const struct analysis *analysis);

/* What a series gained in a rise and held throughout the last quarter of its looks. A temporary
 * that happens to be there at the last look thus counts for nothing. */
static inline int64_t growth_survived(const int64_t *bytes, const struct rise *rise) {
  return floor_between(bytes, rise->last - (rise->last - rise->start + 3) / 4, rise->last) -
         floor_between(bytes, rise->start, rise->last);
}

static inline int64_t growth_gained(const int64_t *bytes, const struct rise *rise) {
  return bytes[rise->last] - floor_between(bytes, rise->start, rise->last);
}

static inline int64_t growth_highest(const int64_t *bytes) {
  int64_t highest = 0;
  for (size_t i = 0; i < MAX_LOOKS; i++) highest = GREATER(highest, bytes[i]);
  return highest;
}

/* How often a series rose, or with a negative sign fell, by more than `by`. */
static inline size_t growth_count_moves(const struct judging *judging, const int64_t *bytes,
                                        int sign, int64_t by) {
  const uint8_t *looks = judging->phase.looks;
  size_t moves = 0;
  for (size_t i = 1; i < judging->phase.count; i++)
    moves += (bytes[looks[i]] - bytes[looks[i - 1]]) * sign > by;
  return moves;
}

/* NULL if the part is under no tag of that kind. */
static inline const char *growth_innermost_tag(const struct report_part *part, enum tag_kind kind) {
  for (size_t i = part->op ? part->op->path.depth : 0; i--;)
    if (report_kind_at(part->op->path, i) == kind) return part->op->path.names[i];
  return NULL;
}

static inline const char *growth_space_name(const struct report_part *part) {
  return part->space ? part->space->name : REPORT_RSS;
}
