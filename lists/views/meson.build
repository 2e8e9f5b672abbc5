cli_sources += files(
  '../../src/cli/export.c',
  '../../src/cli/export_folded.c',
  '../../src/cli/export_pprof.c',
  '../../src/cli/export_profile.c',
  '../../src/cli/export_prometheus.c',
  '../../src/cli/export_trace.c',
  '../../src/cli/html.c',
  '../../src/cli/top.c',
  '../../src/cli/top_find.c',
  '../../src/cli/top_frame.c',
)
cli_dependencies += [dependency('ncursesw'), dependency('zlib')]

# Each becomes the bytes of a C array, for html.c to include.
html_embed = generator(
  find_program('sh'),
  arguments: ['-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
  output: '@PLAINNAME@.inc',
  capture: true,
)
cli_sources += html_embed.process(
  '../../src/cli/html/flame.js',
  '../../src/cli/html/page.js',
  '../../src/cli/html/resident.js',
  '../../src/cli/html/style.css',
  '../../src/cli/html/table.js',
  '../../src/cli/html/tables.js',
  '../../src/cli/html/text.js',
  '../../src/cli/html/timeline.js',
)
