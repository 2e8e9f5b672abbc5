#include "features/dry_run/text.h"

#include <string.h>

#include "base/number.h"
#include "features/dry_run/section.h"

enum { GUESSES_ON_SCREEN = 2 };

static void write_title(struct page *page, const struct report_dry_run *run) {
  struct buffer text = {.arena = page->out->arena};
  buffer_printf(&text, "memspy: a dry run on an emulated %s", run->product);
  if (run->ranks > 1) buffer_printf(&text, ", %s ranks", number_count(run->ranks).text);
  if (run->steps > 0)
    buffer_printf(&text, ", %s%s %s%s", run->was_ended ? "ended after " : "",
                  number_count(run->steps).text, run->has_trained ? "training step" : "step",
                  run->steps == 1 ? "" : "s");
  page_heading(page, "%s", text.text);
}

static void write_allowances(struct page *page, const struct report_dry_run *run) {
  static const char *const names[ALLOWANCE_KINDS] = {"the context", "NCCL's buffers",
                                                     "cuDNN's workspaces"};
  struct buffer text = {.arena = page->out->arena};
  for (int kind = 0; kind < ALLOWANCE_KINDS; kind++)
    if (run->allowance_bytes[kind] > 0)
      buffer_printf(&text, "%s%s for %s", text.length ? ", " : "",
                    number_bytes(run->allowance_bytes[kind]).text, names[kind]);
  if (text.length)
    page_line(page, "That allows %s, give or take %s.", text.text,
              number_bytes(not_below_zero(run->doubt_bytes)).text);
}

static void write_guesses(struct page *page, const struct report_dry_run *run, bool is_whole) {
  size_t shown = is_whole ? run->guess_count : LESSER(run->guess_count, GUESSES_ON_SCREEN);
  for (const struct report_guess *at = run->guesses; at < run->guesses + shown; at++)
    page_line(page, "Guessed at %s:%lld: %s%s.", is_whole ? at->file : basename(at->file),
              (long long)at->line, at->what, at->decides_size ? ", from which a size follows" : "");
  if (shown < run->guess_count)
    page_line(page, "--full lists all %zu places where a value was guessed.", run->guess_count);
}

void dry_run_write_verdict(struct page *page, const struct report_dry_run *run, bool is_whole) {
  write_title(page, run);
  page_heading(page, "%s", dry_run_headline(page->out->arena, run));
  write_allowances(page, run);
  for (size_t i = 0; i < run->doubt_count; i++) page_line(page, "%s", run->doubts[i].text);
  if (run->was_ended && run->fits)
    page_line(
        page,
        "Not seen: whatever comes after those steps, such as an evaluation or a longer batch.");
  for (size_t i = 0; i < run->not_modelled_count; i++)
    page_line(page, "Not modelled: %s.", run->not_modelled[i]);
  write_guesses(page, run, is_whole);
}

void dry_run_write_caveat(struct page *page, const struct report_process *process) {
  if (process->dry_run) page_line(page, "%s", dry_run_caveat(page->out->arena, process->dry_run));
}

const char *dry_run_ending_phrase(struct arena *arena, const struct report_process *process) {
  (void)arena;
  return process->emulation && process->emulation->record.was_ended ? "ended by memspy" : NULL;
}
