/* The keys and the text of tensors_section (report/model/section.h). */
#pragma once

#include "features/tensors/model.h"
#include "report/read/reader.h"
#include "report/render/page.h"

extern const struct field_table tensors_space_table;

void tensors_write_text(struct page *page, const struct report_process *process,
                        const struct report_space *space);
