/* The first screen: how much, made of what, from which line, and what to change. It records
 * nothing, and chooses from what the other features found. */
#pragma once

#include "report/render/json_writer.h"
#include "report/render/page.h"

enum { SCREEN_LINES = 40, SCREEN_ROWS = 10 };

/* Writes at most `max_lines`, unless that is too few for the least that it must say. Its last line
 * counts the advice, notes and warnings for which there was no room. With SIZE_MAX it leaves none
 * out, and a table has page->top_rows rows, however small. */
void screen_write(struct page *page, const struct report_process *process, size_t max_lines);

/* How many pieces of advice that would show. */
size_t screen_count_advice(struct page page, const struct report_process *process,
                           size_t max_lines);

/* The full report: the screen with all of its sentences, and then every section. */
void screen_write_with_details(struct page *page, const struct report_process *process);

/* The same screen as the command's. With `has_details`, what had no room on it follows, and then
 * every section. */
void screen_write_for_library(struct page *page, const struct report_process *process,
                              bool has_details);

/* For page.js, as an item of an array: the spaces in the screen's order, with their holders. */
void screen_put_for_page(struct json_writer *json, struct arena *arena,
                         const struct report_process *process);
