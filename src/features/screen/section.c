#include "features/screen/section.h"

const struct report_section screen_section = {.analyse = screen_analyse,
                                              .process_fields = &screen_process_table};
