report_sources += files('../../src/report/tensors.c')
