subdir('watch')
report_sources += files('analyse.c', 'read.c')
