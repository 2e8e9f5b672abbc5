report_sources += files(
  'model.c',
  'read.c',
  'section.c',
)
