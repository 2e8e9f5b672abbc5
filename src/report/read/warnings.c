/* Puts into words what the recorder dropped, cut or could not see. */
#include <string.h>

#include "base/number.h"
#include "base/sys.h"
#include "report/model/migration.h"
#include "report/read/reader.h"

static const struct {
  const char *id, *what, *consequence;
} losses[LOSS_KINDS] = {
    [LOSS_REENTERED] = {"calls_in_signal_handlers",
                        "Unseen calls, from signal handlers that interrupted memspy",
                        "They are not in the figures."},
    [LOSS_NO_MEMORY] = {"calls_dropped", "Calls dropped because memspy ran out of memory",
                        "They are not in the figures."},
    [LOSS_UNKNOWN_FREE] = {"unknown_frees",
                           "Frees of unknown blocks, whose allocation memspy did not see",
                           "They were ignored."},
    [LOSS_MISSED_FREE] = {"missed_frees", "Blocks whose free memspy did not see",
                          "Each counted as live until its address was used again."},
    [LOSS_NAME_CUT] = {"name_cut", "Names longer than the limit of 255 bytes", "They were cut."},
    [LOSS_NAME_MISSING] = {"name_missing", "NULL or empty names",
                           "They are shown as (null) and (empty)."},
    [LOSS_TOO_DEEP] = {"tags_too_deep", "Tags dropped beyond the depth limit of 128",
                       "Their memory is charged to the deepest tag that was kept."},
    [LOSS_TOO_MANY_OPS] = {"too_many_ops",
                           "Uses of ops dropped beyond the limit of 100,000 op paths",
                           "They are charged to (ops beyond the limit)."},
    [LOSS_EXTRA_POP] = {"extra_pops", "Pops without a push", "They were ignored."},
    [LOSS_OPEN_TAG] = {"open_tags",
                       "Tags still open, with no pop, when their thread or the program ended",
                       "Those calls are not timed."},
    [LOSS_UNKNOWN_TAG] = {"unknown_tags", "Adoptions of a tag that memspy never gave out",
                          "They counted as untagged."},
    [LOSS_UNWATCHED_PROGRAM] =
        {"unwatched_program", "Programs started with an environment in which they are not watched",
         "Their memory is in no figure. Pass on LD_PRELOAD and the MEMSPY_ variables."},
};
_Static_assert(CAPTURE_MAX_NAME == 255 && CAPTURE_MAX_DEPTH == 128 && CAPTURE_MAX_OPS == 100000,
               "the sentences above state the limits");

/* The id follows the sentence and its NUL. Older captures have only padding there. */
static const char *id_of(struct reader *reader, const struct capture_note *note, const char *text) {
  size_t room = note->record.bytes - offsetof(struct capture_note, text);
  size_t start = LESSER(strnlen(note->text, room) + 1, room);
  const char *id = reader_tail_text(reader, note, note->text + start);
  return *id ? id : migrate_warning(text);
}

void reader_read_warnings(struct reader *reader) {
  struct arena *arena = reader->arena;
  struct report_process *process = reader->process;
  const struct capture_note *note;
  READER_EACH(reader, RECORD_NOTE, note) {
    const char *text = reader_tail_text(reader, note, note->text);
    if (note->kind == NOTE_ATTACHED) {
      *ARENA_APPEND(arena, process->attached, process->attached_count) = text;
    } else {
      report_warn(arena, process, id_of(reader, note, text), "%s", text);
    }
  }
  if (reader->header->file_error)
    report_warn(arena, process, "capture_incomplete",
                "The capture file could not be written (%s). It lacks the ops and threads that "
                "came later, so a report made from it is too low. An exit report is whole.",
                sys_error_text(reader->header->file_error));
  for (size_t i = 0; i < LOSS_KINDS; i++)
    if (reader->header->losses[i])
      report_warn(arena, process, losses[i].id, "%s: %s. %s", losses[i].what,
                  number_count((int64_t)reader->header->losses[i]).text, losses[i].consequence);
}
