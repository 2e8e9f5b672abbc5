subdir('api')
subdir('interpreter')
subdir('keepers')
report_sources += files(
  'analyse.c',
  'read.c',
)
