#pragma once

#include "report/model/section.h"

void llama_read(struct reader *reader);
void llama_analyse(const struct analysis *analysis);
/* What the buffers of each purpose held. */
void llama_note_buffers(struct arena *arena, struct report_process *process, int64_t weights_bytes,
                        int64_t cache_bytes, int64_t compute_bytes);
