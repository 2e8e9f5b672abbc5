record_sources += files('record.c')
report_sources += files('analyse.c', 'analyse_garbage.c', 'read.c')
