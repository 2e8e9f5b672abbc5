report_sources += files(
  'read.c',
  'section.c',
  'text.c',
)
