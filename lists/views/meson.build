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
subdir('../../src/cli/html')
