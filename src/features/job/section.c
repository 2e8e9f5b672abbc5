#include "report/model/section.h"

#include "features/job/analyse.h"
#include "features/job/read.h"
#include "features/job/text.h"

const struct report_section job_section = {.read = job_read_process,
                                           .analyse = job_analyse_process,
                                           .report_fields = &job_report_table,
                                           .process_fields = &job_process_table,
                                           .ending_phrase = job_ending_phrase,
                                           .title_text = job_write_title_lines};
