preload_sources += files(
  'facts.c',
  'kernels.c',
  'measures.c',
  'query.c',
  'tags_and_pools.c',
)
