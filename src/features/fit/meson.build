record_sources += files(
  'record.c',
)
report_sources += files(
  'model.c',
  'read.c',
  'section.c',
)
