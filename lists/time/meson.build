record_sources += files('../../src/record/timeline.c')
record_sources += files('../../src/record/growth.c')
report_sources += files('../../src/report/timeline.c')
report_sources += files('../../src/report/growth.c')
