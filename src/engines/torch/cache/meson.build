record_sources += files(
  'record.c',
  'record_unmapped.c',
)
