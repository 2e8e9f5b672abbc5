#include "features/cuda/section.h"

const struct report_section cuda_section = {
    .read = cuda_read,
    .analyse = cuda_analyse,
    .space_fields = &cuda_space_table,
    .process_fields = &cuda_process_table,
    .space_summary = cuda_sum_up_space,
    .process_summary = cuda_sum_up_process,
    .failure_text = cuda_write_failure,
    .space_text = cuda_write_space,
    .process_text = cuda_write_process,
};
