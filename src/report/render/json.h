/* The JSON report. Its keys are released: add to them, but change none. */
#pragma once

#include "report/render/json_writer.h"

void report_write_json(struct buffer *out, const struct report *report);

/* Writes any struct that has a table. `key` is NULL in a list. */
void report_json_object(struct json_writer *json, const char *key, const struct field_table *table,
                        const void *owner);

/* A report in pieces, for a report too large to hold at once. */
void report_json_begin(struct json_writer *json, const struct report *report);
void report_json_process(struct json_writer *json, const struct report_process *process);
void report_json_end(struct json_writer *json);
