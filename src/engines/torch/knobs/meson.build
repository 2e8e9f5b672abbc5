report_sources += files(
  'analyse.c',
  'analyse_graphs.c',
  'analyse_kept.c',
  'analyse_precision.c',
  'analyse_scene.c',
  'analyse_sizes.c',
)
