subdir('cpython')
subdir('torch')
report_sources += files('helpers.c')
