# Each becomes the bytes of a C array, for html.c to include.
html_embed = generator(
  find_program('sh'),
  arguments: ['-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
  output: '@PLAINNAME@.inc',
  capture: true,
)
cli_sources += html_embed.process(
  'flame.js',
  'page.js',
  'resident.js',
  'style.css',
  'table.js',
  'tables.js',
  'text.js',
  'timeline.js',
)
