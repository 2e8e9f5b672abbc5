/* What the parts of the screen share. */
#pragma once

#include "features/screen/model.h"
#include "report/render/page.h"

enum { SCREEN_FROM_COLUMNS = 44 };

struct screen_space {
  const struct report_space *space;
  struct screen_holder *holders; /* most resident at the peak first */
  size_t holder_count;
  /* What the program's work held in it: resident, and neither imports nor a space inside it. */
  int64_t work_bytes;
  bool comes_before_rss; /* if it leads: the program is short of this memory, and not of RSS */
  bool is_in_rss;        /* the table of RSS tells of it, so it needs none of its own */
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
                                 const struct screen_space *of);
/* One line for the spaces from `first` on. */
void screen_write_other_spaces(struct page *page, const struct screen_spaces *spaces, size_t first);

/* text_table.c */
struct screen_marks {
  bool estimated, inferred, has_offsets;
  size_t table_count;
  bool is_squeezed; /* the first table has no row of its own for much of its whole */
};
void screen_note_left_out(struct screen_marks *marks, int64_t left_bytes, int64_t whole_bytes);
struct screen_rows {
  size_t usual;    /* no more are shown, unless the rest would be a large part */
  size_t most;     /* even then */
  bool even_small; /* also those under 1% */
};
/* Whether a row that is large enough is shown after `count` others, which leave `left_bytes`. */
bool screen_has_room(struct screen_rows rows, size_t count, int64_t left_bytes,
                     int64_t whole_bytes);
/* The rows for the holders that were left out: one for each line that has much of them, and one for
 * all others. */
struct screen_holders screen_fold_rest(struct page *page, struct screen_holders rest,
                                       int64_t whole_bytes);
const char *screen_bytes_cell(struct arena *arena, int64_t bytes, bool estimated);
const char *screen_from_cell(struct arena *arena, const struct screen_holder *holder);
/* The table "Held by". It adds the marks that it uses to `marks`. */
void screen_write_holders(struct page *page, const struct report_process *process,
                          const struct screen_space *space, struct screen_rows rows,
                          struct screen_marks *marks);

/* text_resident.c. Each needs a process with rss_holders. */
void screen_write_resident(struct page *page, const struct report_process *process,
                           struct screen_rows rows, struct screen_marks *marks);
void screen_write_untouched(struct page *page, const struct report_process *process);
/* What the holders that are no overhead have resident: in one space or, with NULL, in all. */
int64_t screen_resident_work(const struct report_process *process, const char *space);

/* text_beneath.c */
void screen_write_beneath(struct page *page, const struct report_process *process,
                          const struct report_space *space, size_t most_rows,
                          struct screen_marks *marks);

/* text_roles.c. The first gives "the backward pass of step 2", or NULL. */
const char *screen_peak_phase(struct arena *arena, const struct report_space *space);
bool screen_has_roles(const struct report_space *space);
void screen_write_roles(struct page *page, const struct report_process *process,
                        const struct report_space *space);
