record_sources += files(
  'record.c',
  'record_phases.c',
  'record_space.c',
)
# The first serves the recorder too.
report_sources += files(
  'rules.c',
  'model.c',
  'report.c',
  'report_advice.c',
  'report_fields.c',
  'report_text.c',
  'report_time.c',
)
html_sources += files(
  'page.js', 'timeline.js',
)
