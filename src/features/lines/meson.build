report_sources += files(
  'analyse.c',
  'analyse_frames.c',
  'analyse_own.c',
  'analyse_source.c',
  'analyse_wrappers.c',
  'fields.c',
  'model.c',
  'section.c',
  'text.c',
)
html_sources += files(
  'page.js',
)
