/* What the parts of the screen share. */
#pragma once

#include "report/model/sites.h"
#include "report/render/page.h"

/* A row of the table "Held by". A space's holders add up to its rows. */
struct screen_holder {
  struct report_site_figures figures; /* without live_bytes and total_bytes */
  const char *label;
  const char *from; /* the user's line that holds most of it, or "" */
  bool is_source;   /* the label is that line's text */
  bool is_imports, estimated, inferred;
};

struct screen_space {
  const struct report_space *space;
  struct screen_holder *holders; /* most resident at the peak first */
  size_t holder_count;
  /* What the program's work held in it: resident, and neither imports nor a space inside it. */
  int64_t work_bytes;
};

/* The first space leads, and the first `table_count` deserve a table. */
struct screen_spaces {
  struct screen_space *items;
  size_t count, table_count;
};

/* text_holders.c */
struct screen_space screen_find_holders(struct arena *arena, const struct report_space *space);

/* text_spaces.c */
struct screen_spaces screen_choose_spaces(struct arena *arena,
                                          const struct report_process *process);
/* "The heap peaked at 896.0 MiB, in the backward pass of step 2." */
const char *screen_peak_sentence(struct arena *arena, const struct report_process *process,
                                 const struct report_space *space);
/* One line for the spaces from `first` on. */
void screen_write_other_spaces(struct page *page, const struct screen_spaces *spaces, size_t first);

/* text_table.c */
struct screen_marks {
  bool estimated, inferred;
};
struct screen_rows {
  size_t most;
  bool even_small; /* also those under 1% */
};
/* Adds the marks that the table uses to `marks`. */
void screen_write_holders(struct page *page, const struct report_process *process,
                          const struct screen_space *space, const char *title,
                          struct screen_rows rows, struct screen_marks *marks);

/* text_roles.c. The first gives "the backward pass of step 2", or NULL. */
const char *screen_peak_phase(struct arena *arena, const struct report_space *space);
bool screen_has_roles(const struct report_space *space);
void screen_write_roles(struct page *page, const struct report_space *space);
