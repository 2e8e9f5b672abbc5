record_sources += files('facts.c')
