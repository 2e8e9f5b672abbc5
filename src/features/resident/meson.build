record_sources += files(
  'record.c',
  'record_breakdown.c',
  'record_holes.c',
  'record_lists.c',
  'record_owners.c',
  'record_pinning.c',
)
report_sources += files(
  'analyse.c',
  'analyse_holes.c',
  'analyse_owners.c',
  'analyse_untouched.c',
  'fields.c',
  'model.c',
  'read.c',
  'section.c',
  'text.c',
)
html_sources += files(
  'page.js',
)
