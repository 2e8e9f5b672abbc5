subdir('api')
subdir('interpreter')
subdir('keepers')
report_sources += files(
  'analyse.c',
  'model.c',
  'read.c',
)
