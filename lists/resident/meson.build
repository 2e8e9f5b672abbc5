record_sources += files('../../src/record/resident.c')
record_sources += files('../../src/record/holes.c')
report_sources += files('../../src/report/resident.c')
report_sources += files('../../src/report/holes.c')
