record_sources += files(
  'record.c',
)
report_sources += files(
  'read.c',
  'section.c',
  'text.c',
)
