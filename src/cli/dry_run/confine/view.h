/* The files as the job sees them: the scratch copy over the real tree. Paths are resolved here,
 * name by name, since a link in either tree may lead into the other. Functions that return an int
 * return 0, or the errno value that the job is to get. */
#pragma once

#include <sys/stat.h>

#include "cli/dry_run/confine/call.h"

enum place_kind {
  PLACE_ABSENT,     /* but its folder exists */
  PLACE_REAL,       /* the user's; a folder may have more entries in the copy */
  PLACE_STAND_IN,   /* the user's, under a name in the copy */
  PLACE_COPY,       /* the job's, in the copy */
  PLACE_KEPT,       /* the job's, in the real tree */
  PLACE_DESCRIPTOR, /* an open file, named by its link under /proc */
};

struct place {
  enum place_kind kind;
  char path[PATH_MAX];   /* as the job knows it */
  char actual[PATH_MAX]; /* what the kernel has to be given */
  struct stat status;
  bool is_diverted;    /* the kernel would not come to the same end by itself */
  bool is_mirrored;    /* the copy has something at this path */
  bool is_over_real;   /* the real tree shows through here */
  bool is_in_real;     /* and it does in the folder above */
  bool is_in_kept;     /* this, or a folder above it, is PLACE_KEPT */
  bool must_be_folder; /* the path ended with a slash */
  bool ends_in_dots;
};

/* Resolves `path` as the thread would from the folder `fd`. `is_diverted` is set on failure too. */
int view_find(const struct call *call, int fd, const char *path, bool follows, struct place *place);

/* After any of these, `actual` is a path at which a change does no harm. */
/* For making what is absent. */
int view_make(struct place *place, bool is_folder, bool may_keep);
/* For changing the contents or the attributes of what exists. */
int view_change(const struct call *call, struct place *place, bool with_contents);
/* For renaming, replacing or removing it. A folder has to be empty unless it `moves`. */
int view_unlink(struct place *place, bool moves);

/* Whether the link under /proc leads to a file of the user's. If so, `path` is its name. */
bool view_is_users(const char *link, char path[PATH_MAX]);
