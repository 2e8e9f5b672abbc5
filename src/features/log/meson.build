record_sources += files('record.c')
