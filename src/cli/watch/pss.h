/* The job's proportional set size: each page once, however many of its processes map it. */
#pragma once

#include "cli/watch/tree.h"

struct pss {
  int64_t exact_bytes;     /* the total at the last exact reading */
  int64_t doubtful_bytes;  /* what has changed since in ways that running totals cannot tell */
  int64_t moved_bytes;     /* shared pages that members took or left by coming and going */
  int64_t highest_bytes;   /* between the last two readings */
  int64_t checked_peak_ns; /* the job's peak_ns at the last exact reading */
};

/* Brings each member's figures and the job's up to the totals that tree_read got. */
void pss_carry_forward(struct pss *pss, struct tree *tree, int64_t now_ns);
/* Walks every member's pages. It takes time in proportion to their resident bytes. */
void pss_read_exactly(struct pss *pss, struct tree *tree, int64_t now_ns);
/* Samples the pages of the fork that may have copied the most, if that matters to the total. */
void pss_sample_copies(struct pss *pss, struct tree *tree);
/* Takes in the highest RSS that the kernel gives for the first process at its end. */
void pss_take_last_peak(struct pss *pss, struct tree *tree, int64_t rss_bytes, int64_t now_ns);
