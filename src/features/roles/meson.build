record_sources += files(
  'record.c',
  'record_phases.c',
  'record_space.c',
)
report_sources += files(
  'analyse.c',
  'analyse_time.c',
  'fields.c',
  'model.c',
  'read.c',
  'section.c',
  'text.c',
)
html_sources += files(
  'page.js', 'timeline.js',
)
