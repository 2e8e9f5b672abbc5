/* Writes into the log what an engine tells of single blocks. Call these inside a guard, with no
 * lock held. */
#pragma once

#include "features/log/format.h"
#include "record/ledger/types.h"

/* A tensor, or an array, that lies in the block which starts at `address`. */
struct life_view {
  uintptr_t address;
  struct life_shape shape;
  const char *dtype;
  int64_t bytes; /* that its elements take */
};

/* An operator's reads last until it ends. Give only the outermost operator's end. */
void lifetimes_read(const struct life_view *view);
void lifetimes_end_operator(void);

/* Gives a block its shape, if it has none, and its name, unless that is NULL. */
void lifetimes_describe(const struct life_view *view, const char *name, enum life_flag flags);
/* The installed framework has a setting of this name, which advice may therefore use. */
void lifetimes_note_option(const char *text);

/* Whether the block is logged, and has no role that says who keeps it. */
bool lifetimes_wants_variable(uintptr_t address);
/* `kept_bytes` are those of the view that the variable leads to, or 0. */
void lifetimes_set_variable(uintptr_t address, const char *variable, bool is_itself,
                            int64_t kept_bytes);

/* The rest is for record.c. The first needs the log's lock: this thread has just made `life`. */
struct life_log;
void life_reads_give_sources(const struct life_log *log, struct capture_lifetime *life);

/* The calling thread's reads so far are those of an earlier operator. */
void life_reads_forget(void);
void life_reads_restart(void);
/* Whether this thread is in a pass that has met no trained weight yet. */
extern INTERNAL THREAD_LOCAL bool life_is_untrained;
