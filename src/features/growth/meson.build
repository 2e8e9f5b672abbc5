record_sources += files('record.c', 'record_levels.c', 'record_outside.c', 'record_timeline.c')
record_sources += files('record_routes.c')
# The first two serve the recorder too.
report_sources += files(
  'floor.c',
  'looks.c',
  'analyse.c',
  'analyse_advice.c',
  'analyse_causes.c',
  'analyse_groups.c',
  'analyse_outside.c',
  'analyse_rests.c',
  'analyse_routes.c',
  'read.c',
  'section.c',
)
html_sources += files('page.js')
