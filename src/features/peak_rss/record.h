/* The one place where the running process reads its RSS. Call these inside a guard. */
#pragma once

#include "guest/budget.h"

/* Each figure is 0 if it is not known. */
struct rss_reading {
  int64_t bytes, anonymous_bytes;
  int64_t peak_bytes; /* the kernel's high-water mark */
};

/* The last reading. Ticks keep it fresh, before the observers that come later hear of them. */
struct rss_reading rss_latest(void);

/* Reads it now, for a caller that accounts for the time itself. */
struct rss_reading rss_read(void);

/* Reads it now if the budget allows, and otherwise gives zeros. */
struct rss_reading rss_poll(enum urgency urgency);
