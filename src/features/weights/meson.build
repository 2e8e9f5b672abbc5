record_sources += files(
  'record.c',
)
report_sources += files(
  'analyse.c',
  'read.c',
  'section.c',
)
