/* What memspy check found. Of many processes, the worst case of each budget is kept. */
#pragma once

#include "report/render/page.h"

/* In order of gravity. */
enum outcome { WITHIN, UNSURE, OVER };

struct verdict {
  struct arena *arena;
  struct finding {
    const char *budget, *text;
    enum outcome outcome;
    double excess;
    size_t alike; /* processes with this outcome */
  } * findings;
  size_t count;
};

/* `budget` names what was checked, and `text` is laid out already. Both are copied. */
void verdict_add(struct verdict *verdict, const char *budget, enum outcome outcome, double excess,
                 const char *text);
/* A reason, of the kind `kind`, why the run cannot be called within budget. */
PRINTF_LIKE(3)
void verdict_doubt(struct verdict *verdict, const char *kind, const char *format, ...);

/* Exact where rounding would make it look equal to `other`. */
const char *verdict_size_text(struct arena *arena, int64_t bytes, int64_t other);

/* The words that lead a finding: "Over budget". */
const char *verdict_word(enum outcome outcome);

/* Gravest first. Returns the exit status. */
int verdict_write(struct verdict *verdict, struct buffer *out);

/* Doubts for each way in which the run is incomplete. `side` is "" or "the baseline's ". */
void verdict_doubt_endings(struct verdict *verdict, const struct report *run, const char *side,
                           bool needs_all_ranks);

/* A doubt for sizeable processes that only `memspy run` saw, such as static programs. */
void verdict_doubt_unwatched(struct verdict *verdict, const struct report *run);

/* What the budgets rely on, as bits. */
enum verdict_needs {
  NEEDS_TOTALS = 1,
  NEEDS_HEAP = 2,
  NEEDS_OPS = 4,
  NEEDS_ALL_SPACES = 8,
  NEEDS_ALL_PROCESSES = 16
};

/* Doubts for what a process failed to record, of the figures in `needs`. */
void verdict_doubt_losses(struct verdict *verdict, const struct report_process *process,
                          const char *side, unsigned needs);
