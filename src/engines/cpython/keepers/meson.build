preload_sources += files(
  'chains.c',
  'count.c',
  'garbage.c',
  'jobs.c',
  'search.c',
  'suspects.c',
  'walk/blocks.c',
  'walk/graph.c',
  'walk/native.c',
  'walk/objects.c',
  'walk/roots.c',
  'walk/types.c',
)
