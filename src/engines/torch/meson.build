subdir('keepers')
subdir('cache')
subdir('dry_run')
subdir('knobs')
subdir('naming')
subdir('watch')
report_sources += files(
  'analyse.c',
  'analyse_cache.c',
  'analyse_leaks.c',
  'fields.c',
  'read_cache.c',
  'section.c',
  'text_cache.c',
)
html_sources += files('page.js')
