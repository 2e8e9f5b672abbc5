/* Copies a capture's records, and a job file, into the model. */
#pragma once

#include "features/job/model.h"

struct reader;
void job_read_process(struct reader *reader);

/* Returns NULL and sets `job`, or says what is wrong with the file. */
const char *job_read(struct arena *arena, const void *file, size_t bytes, struct report_job **job);
