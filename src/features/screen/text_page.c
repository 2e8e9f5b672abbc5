/* What the HTML page takes from the screen, so that the two give one answer. */
#include "features/screen/text.h"
#include "features/screen/text_parts.h"

enum { MAX_HOLDERS = 200 };

static void put_holder(struct json_writer *json, struct arena *arena,
                       const struct screen_holder *holder) {
  put_open(json, NULL, '{');
  put_string(json, "label", holder->label);
  put_string(json, "from", screen_from(arena, holder->label, holder->place));
  put_bool(json, "is_source", holder->is_source);
  put_bool(json, "is_imports", holder->is_imports);
  put_bool(json, "estimated", holder->estimated);
  put_bool(json, "inferred", holder->inferred);
  PUT_FIELD(json, &holder->figures, at_peak_bytes);
  PUT_FIELD(json, &holder->figures, held_bytes);
  put_close(json, '}');
}

void screen_put_for_page(struct json_writer *json, struct arena *arena,
                         const struct report_process *process) {
  struct screen_spaces spaces = screen_choose_spaces(arena, process);
  put_open(json, NULL, '[');
  for (const struct screen_space *at = spaces.items; at < spaces.items + spaces.count; at++) {
    put_open(json, NULL, '{');
    put_string(json, "name", at->space->name);
    put_string(json, "sentence", screen_peak_sentence(arena, process, at));
    put_integer(json, "holder_count", (int64_t)at->holder_count);
    put_open(json, "holders", '[');
    for (size_t i = 0; i < LESSER(at->holder_count, MAX_HOLDERS); i++)
      put_holder(json, arena, &at->holders[i]);
    put_close(json, ']');
    put_close(json, '}');
  }
  put_close(json, ']');
}
