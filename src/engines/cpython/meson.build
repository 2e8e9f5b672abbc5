subdir('api')
subdir('dry_run')
subdir('interpreter')
subdir('keepers')
subdir('stacks')
report_sources += files(
  'analyse.c',
  'model.c',
  'read.c',
)
