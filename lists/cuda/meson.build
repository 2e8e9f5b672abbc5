record_sources += files('../../src/record/cuda.c')
report_sources += files('../../src/report/cuda.c')
