preload_sources = files(
  'allocator.c',
  'api.c',
  'api_query.c',
  'exit_report.c',
  'malloc.c',
  'new.c',
  'new_provider.c',
  'process.c',
  'self_report.c',
  'startup.c',
  'symbols.c',
)
