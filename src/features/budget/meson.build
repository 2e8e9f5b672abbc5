report_sources += files(
  'analyse.c',
  'read.c',
  'section.c',
  'text.c',
)
