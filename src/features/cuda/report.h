/* The parts of cuda_section (report/model/section.h). */
#pragma once

#include "features/cuda/model.h"
#include "report/model/section.h"
#include "report/read/reader.h"
#include "report/render/page.h"

extern const struct field_table cuda_space_table, cuda_process_table;

void devices_read(struct reader *reader);
void devices_write_text(struct page *page, const struct report_space *space);
void devices_write_failure(struct page *page, const struct report_space *space);

void kernels_read(struct reader *reader);
void kernels_write_text(struct page *page, const struct report_process *process);

/* "12.0 GiB used of 80.0 GiB = 11.0 GiB tracked + ..." */
const char *devices_describe_reading(struct arena *arena, const struct report_reading *reading);

/* Sets each kernel's label from its name, so that no two are the same. */
void labels_give(struct arena *arena, struct report_kernel *kernels, size_t count);
/* The label in at most `columns`. It loses its namespaces first, and its arguments last. */
const char *labels_fit(struct arena *arena, const char *label, size_t columns);
