report_sources += files(
  'analyse.c',
  'analyse_names.c',
  'fields.c',
  'model.c',
  'section.c',
  'text.c',
  'text_beneath.c',
  'text_holders.c',
  'text_page.c',
  'text_resident.c',
  'text_roles.c',
  'text_spaces.c',
  'text_table.c',
)
html_sources += files('page.js')
